import type { JsonObject } from "@taskherd/contract/json";
import { toJson } from "@taskherd/engine/storable";
import type { Logger } from "pino";
import type { Session } from "./backend.ts";
import type { Database } from "./database.ts";
import { keepSession, pause } from "./lasting-session.ts";
import { newId, statement } from "./sql.ts";

export type Hint = { type: string } & JsonObject;
type Listener = (hint: Hint) => void;

/** Every process hears this topic. Others, such as a task's or a user's id, travel only while someone listens. */
export const EVERYONE = "*";

const CHANNEL = "taskherd";
const MAX_PAYLOAD_BYTES = 7800;
const GATHER_MS = 5;
const ANNOUNCE_MS = 10_000;
const NOTIFY = statement("notify", `select pg_notify('${CHANNEL}', payload) from unnest($1::text[]) as payload`);

/** News that only makes things sooner. A hint can be lost, so whoever listens also polls. Send after the commit. */
export class Hints {
  readonly #database: Database;
  readonly #self = newId();
  readonly #listeners = new Map<string, Set<Listener>>();
  /** Topics that other processes listen to, and when they last said so. */
  readonly #wanted = new Map<string, number>();
  readonly #stop = new AbortController();
  readonly #alone: boolean;
  #outgoing: string[] = [];
  #sending: Promise<void> | undefined;

  constructor(database: Database, log: Logger) {
    this.#database = database;
    this.#alone = database.backend.kind === "embedded";
    if (this.#alone) return;
    const onTrouble = (err: unknown): void => log.debug({ err }, "the hint connection is down");
    void keepSession(database.backend, this.#stop.signal, (session) => this.#listen(session), onTrouble);
  }

  /** Returns the way to stop listening. */
  on(topic: string, listener: Listener): () => void {
    const listeners = this.#listeners.get(topic) ?? new Set();
    if (listeners.size === 0) this.#send("want", topic);
    this.#listeners.set(topic, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(topic);
    };
  }

  isHeard(topic: string): boolean {
    return this.#listeners.has(topic) || this.#wanted.has(topic);
  }

  /** A hint of more than 7,000 bytes reaches only this process. */
  send(topic: string, hint: Hint): void {
    this.#deliver(topic, hint);
    if (topic === EVERYONE || this.#wanted.has(topic)) this.#send("hint", topic, hint);
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await this.#sending;
  }

  #deliver(topic: string, hint: Hint): void {
    for (const listener of this.#listeners.get(topic) ?? []) listener(hint);
  }

  async #listen(session: Session): Promise<void> {
    const gone = new AbortController();
    const leave = (): void => gone.abort();
    this.#stop.signal.addEventListener("abort", leave, { signal: gone.signal });
    session.on("error", leave).on("notification", ({ payload }) => this.#receive(payload));
    await session.query(`listen ${CHANNEL}`);
    this.#send("hello", EVERYONE);
    while (!gone.signal.aborted && !this.#stop.signal.aborted) {
      this.#announce();
      for (const [topic, at] of this.#wanted)
        if (performance.now() - at > 2.5 * ANNOUNCE_MS) this.#wanted.delete(topic);
      await session.query("select 1"); // finds a connection that died without a word
      await pause(ANNOUNCE_MS, gone.signal);
    }
  }

  #announce(): void {
    for (const topic of this.#listeners.keys()) if (topic !== EVERYONE) this.#send("want", topic);
  }

  #receive(payload: string): void {
    if (payload.startsWith(`["${this.#self}"`)) return;
    const [, ...messages] = JSON.parse(payload) as [string, ...[string, string, Hint][]];
    for (const [verb, topic, hint] of messages) {
      if (verb === "hint") this.#deliver(topic, hint);
      else if (verb === "want") this.#wanted.set(topic, performance.now());
      else if (verb === "hello") this.#announce();
    }
  }

  #send(verb: "hint" | "want" | "hello", topic: string, hint?: Hint): void {
    if (this.#alone || this.#stop.signal.aborted) return;
    this.#outgoing.push(toJson(hint ? [verb, topic, hint] : [verb, topic]));
    this.#sending ??= this.#flush();
  }

  async #flush(): Promise<void> {
    await new Promise(setImmediate);
    while (this.#outgoing.length > 0) {
      const payloads = pack(this.#self, this.#outgoing);
      this.#outgoing = [];
      await this.#database.queries.run(NOTIFY, [payloads]).catch(() => {});
      await pause(GATHER_MS);
    }
    this.#sending = undefined;
  }
}

function pack(sender: string, messages: string[]): string[] {
  const groups: string[][] = [];
  let room = 0;
  for (const message of messages) {
    const bytes = Buffer.byteLength(message) + 1;
    if (bytes > MAX_PAYLOAD_BYTES) continue;
    if (bytes > room) {
      groups.push([]);
      room = MAX_PAYLOAD_BYTES;
    }
    groups.at(-1)?.push(message);
    room -= bytes;
  }
  // Numbered, because Postgres drops a repeated payload within one statement.
  return groups.map((group, index) => `["${sender}",${group.join(",")},["part","${index}"]]`);
}
