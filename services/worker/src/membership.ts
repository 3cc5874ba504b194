import type { Core } from "@taskherd/core/core";
import type { Session } from "@taskherd/core/db/backend";
import { keepSession, pause } from "@taskherd/core/db/lasting-session";
import {
  type Beat,
  beat,
  holdSessionLock,
  joinFleet,
  LOCKLESS_SILENCE_MS,
  leaveFleet,
  type WorkerTraits,
} from "@taskherd/core/fleet/heartbeat";
import { recoverClaims, tasksHeldBy } from "@taskherd/core/tasks/claim";

const BEAT_MS = 500;
/** With the embedded database nobody judges, and a beat only feeds the list of workers. */
const LONE_BEAT_MS = 5000;
const TRUST_SHARE = 0.9;

/** This worker's place in the fleet: it shows signs of life, and takes over the tasks of those who show none. */
export class Membership {
  id = "";
  draining = false;
  readonly #core: Core;
  readonly #traits: WorkerTraits;
  readonly #onLost: () => void;
  readonly #stop = new AbortController();
  readonly #alone: boolean;
  #trustedUntil = 0;
  #waiting: (() => void)[] = [];
  #sessions = 0;
  #reaping: Promise<void> | undefined;
  #down = false;

  /** `onLost` is called when others have judged this worker lost. It then joins again under a new id. */
  constructor(core: Core, traits: WorkerTraits, onLost: () => void) {
    this.#core = core;
    this.#traits = traits;
    this.#onLost = onLost;
    this.#alone = core.database.backend.kind === "embedded";
  }

  async join(): Promise<void> {
    this.id = await joinFleet(this.#core, this.#traits);
    void keepSession(
      this.#core.database.backend,
      this.#stop.signal,
      (session) => this.#keepBeating(session),
      (err) => {
        if (!this.#down)
          this.#core.log.warn({ err }, "The heartbeat failed. Nothing new starts until the database is back.");
        this.#down = true;
      },
    );
    await this.nextBeat();
  }

  /** Whether nobody can have judged this worker lost by now. No call starts otherwise. */
  get isTrusted(): boolean {
    return this.#alone || performance.now() < this.#trustedUntil;
  }

  nextBeat(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  async leave(state: "stopped" | "lost"): Promise<void> {
    this.#stop.abort();
    await this.#reaping;
    await leaveFleet(this.#core, this.id, state);
  }

  async #keepBeating(session: Session): Promise<void> {
    const { leaseMs } = this.#core.options;
    await holdSessionLock(session, this.id, this.#sessions++ > 0);
    while (!this.#stop.signal.aborted) {
      const sentAt = performance.now();
      const { alive, lost } = await beat(session, this.id, this.draining);
      if (this.#stop.signal.aborted) return;
      if (!alive) {
        await this.#rejoin(session);
        continue;
      }
      if (this.#down) this.#core.log.info("The heartbeat is back");
      this.#down = false;
      this.#trustedUntil = sentAt + TRUST_SHARE * Math.min(leaseMs, LOCKLESS_SILENCE_MS);
      for (const resolve of this.#waiting.splice(0)) resolve();
      if (lost.length > 0) this.#reaping ??= this.#reap(lost).finally(() => (this.#reaping = undefined));
      await pause(this.#alone ? LONE_BEAT_MS : Math.min(BEAT_MS, leaseMs / 4), this.#stop.signal);
    }
  }

  async #rejoin(session: Session): Promise<void> {
    this.#core.log.warn({ worker_id: this.id }, "This worker was judged lost. It drops its tasks and joins again.");
    this.#onLost();
    this.id = await joinFleet(this.#core, this.#traits);
    await holdSessionLock(session, this.id, false);
  }

  async #reap(lost: Beat["lost"]): Promise<void> {
    try {
      for (const { id, beat_at } of lost) {
        const claims = await tasksHeldBy(this.#core, id);
        await recoverClaims(this.#core, claims, "its worker fell silent", beat_at);
        this.#core.log.warn({ worker_id: id, tasks: claims.length }, "Took over from a lost worker");
      }
    } catch (err) {
      this.#core.log.warn({ err }, "A lost worker's tasks were not taken over yet");
    }
  }
}
