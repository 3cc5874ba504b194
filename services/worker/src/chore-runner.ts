import type { Chore } from "@taskherd/core/chore";
import type { Core } from "@taskherd/core/core";
import { DatabaseUnavailable } from "@taskherd/core/db/errors";

/** A little less, by chance. Chores that kept in step would each need a connection of their own. */
const unevenly = (ms: number): number => ms * (1 - 0.1 * Math.random());

/** Runs each chore when its alarm rings, and at its own pace anyway, since an alarm can be lost. */
export class ChoreRunner {
  readonly #core: Core;
  readonly #stop = new AbortController();
  readonly #rung = new Set<string>();
  readonly #sleepers = new Map<string, () => void>();
  readonly #loops: Promise<void>[];
  readonly #mute: () => void;

  constructor(core: Core, chores: readonly Chore[]) {
    this.#core = core;
    const alarms = core.wakeups.onAlarm((name) => this.ring(name));
    this.#mute = () => alarms.mute(true);
    this.#loops = chores.map((chore) => this.#repeat(chore));
  }

  /** Runs that chore now, or every chore. */
  ring(name?: string): void {
    for (const each of name ? [name] : this.#sleepers.keys()) {
      this.#rung.add(each);
      this.#sleepers.get(each)?.();
    }
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    this.#mute();
    this.ring();
    await Promise.all(this.#loops);
  }

  async #repeat({ name, everyMs, run, drain }: Chore): Promise<void> {
    const { signal } = this.#stop;
    this.#sleepers.set(name, () => {});
    while (!signal.aborted) {
      this.#rung.delete(name);
      const nextMs = await run(this.#core, signal).catch((err) => {
        if (!(err instanceof DatabaseUnavailable)) this.#core.log.error({ err, chore: name }, "A chore failed");
      });
      if (this.#rung.has(name) || (typeof nextMs === "number" && nextMs <= 0)) continue;
      // Every worker that knows of the next due time waits for it by itself. Alarms bring news of earlier ones.
      const sleepMs = Math.ceil(Math.min(unevenly(everyMs), typeof nextMs === "number" ? nextMs : everyMs));
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, sleepMs);
        this.#sleepers.set(name, () => resolve(clearTimeout(timer)));
      });
    }
    await drain?.(this.#core);
  }
}
