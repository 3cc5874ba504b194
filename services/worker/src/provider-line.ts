import type { Provider } from "@taskherd/contract/providers";
import type { Core } from "@taskherd/core/core";
import { DatabaseUnavailable } from "@taskherd/core/db/errors";
import { pause } from "@taskherd/core/db/lasting-session";
import { takeTurns } from "@taskherd/core/providers/traffic";
import { MAX_HELD_MS } from "@taskherd/core/providers/turns";
import type { Membership } from "./membership.ts";

/** A call's right to start, after `delayMs`. */
export interface Pass {
  delayMs: number;
  /** Call it once, when the call is over or will not be made. */
  giveBack(): void;
}

interface Waiter {
  ahead: boolean;
  signal: AbortSignal;
  deadline: number;
  resolve(pass: Pass | undefined): void;
}

const POLL_MS = 100;

/** One worker's calls to one provider that has limits. Those that ask at the same moment share a transaction. */
export class ProviderLine {
  readonly #core: Core;
  readonly #membership: Membership;
  readonly #waiters = new Set<Waiter>();
  #provider: Provider;
  #calls = 0;
  #running = false;
  /** Aborts when there is something new to tell the database. */
  #news = new AbortController();

  constructor(core: Core, membership: Membership, provider: Provider) {
    this.#core = core;
    this.#membership = membership;
    this.#provider = provider;
  }

  /** Gives nothing if the wait would be long, or if `signal` aborts. */
  join(provider: Provider, ahead: boolean, signal: AbortSignal): Promise<Pass | undefined> {
    this.#provider = provider;
    return new Promise((resolve) => {
      this.#waiters.add({ ahead, signal, deadline: performance.now() + MAX_HELD_MS, resolve });
      this.#stir();
    });
  }

  #stir(): void {
    this.#news.abort();
    if (this.#running) return;
    this.#running = true;
    setImmediate(() => void this.#run());
  }

  async #run(): Promise<void> {
    let told = false;
    while (this.#waiters.size > 0 || this.#news.signal.aborted || !(told || this.#membership.draining)) {
      this.#news = new AbortController();
      try {
        await this.#serve();
        told = true;
      } catch (err) {
        told = false;
        if (!(err instanceof DatabaseUnavailable)) this.#core.log.error({ err }, "A provider's limits were not read");
      }
      if (this.#waiters.size > 0 || !told) await pause(POLL_MS, this.#news.signal);
    }
    this.#running = false;
  }

  async #serve(): Promise<void> {
    for (const waiter of this.#waiters) {
      if (waiter.signal.aborted || performance.now() > waiter.deadline) this.#answer(waiter, undefined);
    }
    const provider = this.#provider;
    const line = [...this.#waiters].sort((a, b) => Number(b.ahead) - Number(a.ahead));
    const turns = await takeTurns(this.#core, provider, { id: this.#membership.id, calls: this.#calls }, line);
    for (const [index, waiter] of line.entries()) {
      const turn = turns[index];
      if (turn !== "stay") this.#answer(waiter, typeof turn === "number" ? this.#pass(provider, turn) : undefined);
    }
  }

  #pass(provider: Provider, delayMs: number): Pass {
    if (!provider.max_concurrency) return { delayMs, giveBack: () => {} };
    this.#calls++;
    const giveBack = (): void => {
      this.#calls--;
      this.#stir();
    };
    return { delayMs, giveBack };
  }

  #answer(waiter: Waiter, pass: Pass | undefined): void {
    this.#waiters.delete(waiter);
    waiter.resolve(pass);
  }
}
