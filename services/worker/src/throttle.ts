import type { Provider } from "@taskherd/contract/providers";
import type { Core } from "@taskherd/core/core";
import { Batcher } from "@taskherd/core/db/batcher";
import { EVERYONE } from "@taskherd/core/db/hints";
import { pause } from "@taskherd/core/db/lasting-session";
import { gateOfProvider } from "@taskherd/core/providers/gate";
import { MODEL_PAUSED, pauseModel, readPauses } from "@taskherd/core/providers/pauses";
import { MAX_HELD_MS } from "@taskherd/core/providers/turns";
import { throughOutages } from "@taskherd/core/tasks/commit";
import type { Wait } from "@taskherd/engine/journal";
import type { Membership } from "./membership.ts";
import { type Pass, ProviderLine } from "./provider-line.ts";

/** After a 429 that names no time, and the longest that one holds back other tasks. */
const PAUSE = { defaultMs: 1000, maxMs: 600_000 };
/** Of a pause, over which those who waited for it come back. */
const SPREAD = 0.1;

export function waitForTurn({ id, requests_per_minute, max_concurrency }: Provider): Wait {
  const limits = Object.entries({ requests_per_minute, max_concurrency }).filter(([, limit]) => limit);
  const detail = `its turn at the provider "${id}" (${limits.map((limit) => limit.join(" ")).join(", ")})`;
  return { kind: "provider", gate: gateOfProvider(id), detail };
}

/** Holds a worker's model calls to the providers' limits, and to the 429s that any worker meets. */
export class Throttle {
  readonly #core: Core;
  readonly #membership: Membership;
  readonly #lines = new Map<string, ProviderLine>();
  /** The models that may be paused, each with the hint that last said so. Only these cost a query. */
  readonly #paused = new Map<string, object>();
  readonly #pauses: Batcher<string, number>;

  constructor(core: Core, membership: Membership) {
    this.#core = core;
    this.#membership = membership;
    this.#pauses = new Batcher((models) => readPauses(core, models));
    core.hints.on(EVERYONE, (hint) => hint.type === MODEL_PAUSED && this.#paused.set(hint.model as string, hint));
  }

  mayBePaused(model: string): boolean {
    return this.#paused.has(model);
  }

  /** Sits out the model's pause, or gives the wait for one that is too long for that. */
  async sitOut(model: string, signal: AbortSignal): Promise<Wait | undefined> {
    let heldMs = 0;
    while (this.#paused.has(model) && !signal.aborted) {
      const heard = this.#paused.get(model);
      const leftMs = await throughOutages(() => this.#pauses.add(model), signal).catch(() => 0);
      if (leftMs === 0 && this.#paused.get(model) === heard) this.#paused.delete(model);
      const for_ms = leftMs * (1 + SPREAD * Math.random());
      heldMs += for_ms;
      if (heldMs > MAX_HELD_MS) return { kind: "provider", for_ms, detail: `${model} asked for a pause (HTTP 429)` };
      if (for_ms > 0) await pause(for_ms, signal);
    }
    return undefined;
  }

  async refused(model: string, retryAfterMs = PAUSE.defaultMs): Promise<void> {
    await pauseModel(this.#core, model, Math.min(retryAfterMs, PAUSE.maxMs)).catch((err) =>
      this.#core.log.debug({ err }, "other workers were not told of a 429"),
    );
  }

  /** For a provider with limits. Gives nothing if the task should `waitForTurn`. */
  passFor(provider: Provider, ahead: boolean, signal: AbortSignal): Promise<Pass | undefined> {
    const line = this.#lines.get(provider.id) ?? new ProviderLine(this.#core, this.#membership, provider);
    this.#lines.set(provider.id, line);
    return line.join(provider, ahead, signal);
  }
}
