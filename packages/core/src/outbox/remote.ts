import type { Chore } from "../chore.ts";
import type { Core } from "../core.ts";
import { Batcher } from "../db/batcher.ts";
import { choreOf, type Parcel, type RemoteChannel, RetryLater } from "./channel.ts";
import { type Leased, renewLeases, saveProgress, takeLeases } from "./leases.ts";
import { settle, type Verdict, verdictOf } from "./settle.ts";

const MAX_IN_FLIGHT = 2000;
const PAGE = 200;
/** How long a stopping worker lets attempts go on. */
const GRACE_MS = 3000;

interface Flight {
  parcel: Leased;
  abort: AbortController;
  done: Promise<void>;
}

/** The chore that serves a channel whose receivers are across the network. It starts attempts and awaits none. */
export function remoteChore<Payload>(channel: RemoteChannel<Payload>): Chore {
  const senders = new WeakMap<Core, Sender<Payload>>();
  return {
    name: choreOf(channel.name),
    everyMs: 2000,
    run(core) {
      const sender = senders.get(core) ?? new Sender(core, channel);
      senders.set(core, sender);
      return sender.fill();
    },
    drain: async (core) => senders.get(core)?.drain(),
  };
}

class Sender<Payload> {
  readonly #core: Core;
  readonly #channel: RemoteChannel<Payload>;
  readonly #flights = new Set<Flight>();
  readonly #verdicts: Batcher<Verdict, undefined>;
  #renewedAt = 0;

  constructor(core: Core, channel: RemoteChannel<Payload>) {
    this.#core = core;
    this.#channel = channel;
    this.#verdicts = new Batcher(async (verdicts: Verdict[]) => {
      await settle(core, verdicts);
      return verdicts.map(() => undefined);
    });
  }

  /** Gives the milliseconds until it should be called again. */
  async fill(): Promise<number> {
    const renewEveryMs = this.#core.options.leaseMs / 4;
    if (performance.now() - this.#renewedAt >= renewEveryMs) await this.#renew();
    const room = Math.min(PAGE, MAX_IN_FLIGHT - this.#flights.size);
    if (room === 0) return renewEveryMs;
    const held = [...this.#flights].map(({ parcel }) => parcel);
    const { parcels, ms } = await takeLeases(this.#core, this.#channel, held, room);
    for (const parcel of parcels) this.#start(parcel);
    return Math.min(ms ?? Infinity, this.#flights.size > 0 ? renewEveryMs : Infinity);
  }

  async drain(): Promise<void> {
    const timer = setTimeout(() => {
      for (const { abort } of this.#flights) abort.abort(new RetryLater("The worker stopped.", 0));
    }, GRACE_MS);
    await Promise.all([...this.#flights].map(({ done }) => done));
    clearTimeout(timer);
  }

  #start(parcel: Leased): void {
    const abort = new AbortController();
    const done = this.#attempt(parcel, abort.signal)
      .then((verdict) => this.#verdicts.add(verdict))
      .catch((err) => this.#core.log.warn({ err, delivery_id: parcel.id }, "A delivery's outcome was not stored"))
      .finally(() => {
        this.#flights.delete(flight);
        this.#core.wakeups.setAlarm(choreOf(this.#channel.name), 0);
      });
    const flight = { parcel, abort, done };
    this.#flights.add(flight);
  }

  async #attempt(parcel: Leased, signal: AbortSignal): Promise<Verdict> {
    try {
      await this.#channel.send(this.#core, parcel as Parcel<Payload>, {
        signal,
        saveProgress: (progress) => saveProgress(this.#core, parcel, progress),
      });
      return { id: parcel.id, attempts: parcel.attempts };
    } catch (error) {
      return verdictOf(parcel, signal.aborted ? signal.reason : error, this.#channel.maxBackoffMs);
    }
  }

  async #renew(): Promise<void> {
    this.#renewedAt = performance.now();
    const flights = [...this.#flights];
    if (flights.length === 0) return;
    const kept = await renewLeases(
      this.#core,
      flights.map(({ parcel }) => parcel),
    );
    for (const { parcel, abort } of flights) if (!kept.has(parcel.id)) abort.abort(new Error("The lease was lost."));
  }
}
