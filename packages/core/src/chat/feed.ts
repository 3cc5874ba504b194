import type { UserEvent } from "@taskherd/contract/events";
import type { Reminder } from "@taskherd/contract/schedules";
import type { Core } from "../core.ts";
import { Batcher } from "../db/batcher.ts";
import type { Hint } from "../db/hints.ts";
import type { MessageRow } from "../db/schema/chat.ts";
import type { Owner } from "../owner.ts";
import { ALL_USERS } from "../tasks/announce.ts";
import { messageView, readMessages } from "./messages.ts";

export interface Follower {
  send(event: UserEvent): void;
  /** Called when an event could not be read, so that the client reconnects and catches up. */
  close(): void;
}

interface Audience {
  followers: Set<Follower>;
  stop(): void;
  /** Keeps events in order while a message is being read. */
  sending: Promise<void>;
}

/** Users' live events. An idle follower costs no query, and a message is read once however many follow its owner. */
export class UserFeed {
  readonly #core: Core;
  readonly #audiences = new Map<string, Audience>();
  readonly #messages: Batcher<string, MessageRow | undefined>;

  constructor(core: Core) {
    this.#core = core;
    this.#messages = new Batcher(async (ids: string[]) => {
      const found = new Map((await readMessages(core, ids)).map((row) => [row.id, row]));
      return ids.map((id) => found.get(id));
    });
  }

  /** Returns the way to stop. */
  follow(owner: Owner, follower: Follower): () => void {
    const topic = owner.all ? ALL_USERS : owner.id;
    const audience = this.#audiences.get(topic) ?? this.#gather(topic);
    audience.followers.add(follower);
    return () => {
      if (!audience.followers.delete(follower) || audience.followers.size > 0) return;
      audience.stop();
      this.#audiences.delete(topic);
    };
  }

  #gather(topic: string): Audience {
    const stop = this.#core.hints.on(topic, (hint) => {
      audience.sending = tell(audience.followers, this.#eventsOf(hint), audience.sending);
    });
    const audience: Audience = { followers: new Set(), stop, sending: Promise.resolve() };
    this.#audiences.set(topic, audience);
    return audience;
  }

  async #eventsOf(hint: Hint): Promise<UserEvent[]> {
    if (hint.type === "task.changed")
      return [{ type: hint.type, at: new Date().toISOString(), data: hint.data } as UserEvent];
    const row = hint.type === "chat.message" && (await this.#messages.add(hint.id as string));
    if (!row) return [];
    const { created_at: at, content, metadata } = row;
    const message: UserEvent = { type: "chat.message", at, data: messageView(row) };
    if (metadata.type !== "reminder") return [message];
    return [{ type: "reminder.due", at, data: { ...(metadata.reminder as Reminder), message: content } }, message];
  }
}

async function tell(followers: Set<Follower>, reading: Promise<UserEvent[]>, earlier: Promise<void>): Promise<void> {
  const [events] = await Promise.all([reading.catch(() => undefined), earlier]);
  for (const follower of followers) {
    if (!events) follower.close();
    else for (const event of events) follower.send(event);
  }
}
