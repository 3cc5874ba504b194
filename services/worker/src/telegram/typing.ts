import type { Core } from "@taskherd/core/core";
import { busyChats } from "@taskherd/core/telegram/inbox";
import { type Bot, retryAfterOf } from "./bot.ts";

/** Telegram shows it for five seconds, and the poller looks once a second. */
const REPEAT_MS = 3500;

export class Typing {
  readonly #core: Core;
  readonly #bot: Bot;
  readonly #signal: AbortSignal;
  /** By chat, when it may be shown again. */
  readonly #notBefore = new Map<string, number>();

  constructor(core: Core, bot: Bot, signal: AbortSignal) {
    this.#core = core;
    this.#bot = bot;
    this.#signal = signal;
  }

  /** Does not wait for Telegram. */
  async show(): Promise<void> {
    for (const [chat, time] of this.#notBefore) if (time <= performance.now()) this.#notBefore.delete(chat);
    for (const chat_id of await busyChats(this.#core)) {
      if (this.#notBefore.has(chat_id)) continue;
      this.#notBefore.set(chat_id, Number.POSITIVE_INFINITY);
      const holdFor = (ms: number): unknown => this.#notBefore.set(chat_id, performance.now() + ms);
      this.#bot.call("sendChatAction", { chat_id, action: "typing" }, this.#signal).then(
        () => holdFor(REPEAT_MS),
        (error) => holdFor(retryAfterOf(error) ?? REPEAT_MS),
      );
    }
  }
}
