import { setMaxListeners } from "node:events";
import type { Chore } from "@taskherd/core/chore";
import { type Core, transact } from "@taskherd/core/core";
import { DatabaseUnavailable } from "@taskherd/core/db/errors";
import { pause } from "@taskherd/core/db/lasting-session";
import { accountsWithWaiting } from "@taskherd/core/telegram/inbox";
import { advanceOffset, claimPolling, readOffset } from "@taskherd/core/telegram/polling";
import { messageOf } from "@taskherd/engine/errors";
import type { Update, UserFromGetMe } from "grammy/types";
import { takeBatch } from "./batches.ts";
import { type Bot, botOf, retryAfterOf } from "./bot.ts";
import { MAX_BACKOFF_MS } from "./channel.ts";
import { MENU } from "./commands.ts";
import type { Line } from "./line.ts";
import { Typing } from "./typing.ts";
import { receive } from "./updates.ts";

const LONG_POLL_SECONDS = 30;
const FIRST_BACKOFF_MS = 1000;
/** For a server that answers a long poll at once. */
const IDLE_MS = 100;
const TRIES_PER_UPDATE = 5;

/** Everything that only one process of the fleet does: it takes updates, turns them into turns, and shows "typing". */
class Poller {
  readonly bot: Bot;
  readonly #core: Core;
  readonly #stop = new AbortController();
  readonly #typing: Typing;
  readonly #polling: Promise<void>;
  /** By account, the loop that works off its waiting messages. */
  readonly #batchers = new Map<string, Promise<void>>();
  #line: Line | undefined;
  #failed = { updateId: 0, times: 0 };

  constructor(core: Core, bot: Bot) {
    this.#core = core;
    this.bot = bot;
    setMaxListeners(0, this.#stop.signal);
    this.#typing = new Typing(core, bot, this.#stop.signal);
    this.#polling = this.#repeat(() => this.#poll());
  }

  /** Starts on what is waiting, whoever received it. */
  async tend(): Promise<void> {
    const line = this.#line;
    if (!line || this.bot.refusal) return;
    for (const id of await accountsWithWaiting(this.#core)) {
      if (this.#batchers.has(id)) continue;
      const batcher = this.#repeat(() => takeBatch(line, id));
      this.#batchers.set(
        id,
        batcher.finally(() => this.#batchers.delete(id)),
      );
    }
    await this.#typing.show();
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await Promise.all([this.#polling, ...this.#batchers.values()]);
  }

  /** `step` gives the milliseconds until its next turn, or nothing when it is done. */
  async #repeat(step: () => Promise<number | undefined>): Promise<void> {
    const { signal } = this.#stop;
    for (let failures = 0; !signal.aborted && !this.bot.refusal; ) {
      try {
        const ms = await step();
        if (ms === undefined) return;
        failures = 0;
        if (ms > 0) await pause(ms, signal);
      } catch (error) {
        if (signal.aborted || this.bot.refusal) return;
        const backoffMs = Math.min(FIRST_BACKOFF_MS * 2 ** failures, MAX_BACKOFF_MS);
        if (!(error instanceof DatabaseUnavailable)) failures++;
        const retry_ms = retryAfterOf(error) ?? backoffMs;
        this.#core.log.warn({ reason: messageOf(error), retry_ms }, "Telegram messages are held up");
        await pause(retry_ms, signal);
      }
    }
  }

  async #connect(): Promise<Line> {
    const { signal } = this.#stop;
    const me: UserFromGetMe = await this.bot.getMe(signal);
    void this.bot.offer("setMyCommands", { commands: MENU }, signal);
    this.#core.log.info({ bot: me.username }, "polling Telegram");
    return { core: this.#core, bot: this.bot, me, signal };
  }

  async #poll(): Promise<number> {
    this.#line ??= await this.#connect();
    const { core, bot, me, signal } = this.#line;
    // Read each time, so that Telegram is never told to forget an update that was not committed.
    const offset = await readOffset(core, me.id);
    const allowed_updates = ["message", "callback_query"] as const;
    const updates = await bot.call("getUpdates", { offset, timeout: LONG_POLL_SECONDS, allowed_updates }, signal);
    for (const update of updates) if (!(await this.#commit(this.#line, update))) return FIRST_BACKOFF_MS;
    if (updates.length === 0) return IDLE_MS;
    await this.tend();
    return 0;
  }

  /** An update that keeps failing is passed over in the end, since it holds up everyone's. */
  async #commit(line: Line, update: Update): Promise<boolean> {
    const { update_id: updateId } = update;
    const times = this.#failed.updateId === updateId ? this.#failed.times : 0;
    try {
      return await transact(line.core, async (tx) => {
        if (!(await advanceOffset(tx, line.me.id, updateId))) return false;
        if (times < TRIES_PER_UPDATE) await receive(tx, line, update);
        else tx.log.error({ update_id: updateId }, "A Telegram update kept failing, and was skipped");
        return true;
      });
    } catch (error) {
      if (!(error instanceof DatabaseUnavailable)) this.#failed = { updateId, times: times + 1 };
      throw error;
    }
  }
}

const pollers = new WeakMap<Core, Poller>();

async function stopPolling(core: Core): Promise<void> {
  await pollers.get(core)?.stop();
  pollers.delete(core);
}

export const pollTelegram: Chore = {
  name: "poll-telegram",
  everyMs: 1000,
  async run(core) {
    const bot = botOf(core);
    const mine = bot && (await claimPolling(core));
    if (!mine || pollers.get(core)?.bot !== bot) await stopPolling(core);
    if (!mine) return;
    if (!pollers.has(core)) pollers.set(core, new Poller(core, bot));
    await pollers.get(core)?.tend();
  },
  drain: stopPolling,
};
