import type { JobsOptions, Queue, Worker } from "bullmq";
import type { Logger } from "pino";
import { pause } from "../db/lasting-session.ts";
import type { Closable, ListenOptions, Transport } from "./transport.ts";

export interface Listener {
  /** Leaves the wake-ups to other workers, or takes them again. */
  mute(muted: boolean): void;
}

const CLOCK = "clock";
/** Only rows due this soon become delayed jobs. Chores look further ahead more often than this. */
const ALARM_HORIZON_MS = 5000;
const RING_GAP_MS = 5;
const REOPEN_MS = 1000;
const CLOSE_MS = 500;

const bellOf = (queue: string): string => `tasks-${Buffer.from(queue).toString("hex")}`;

/**
 * BullMQ's part: a job tells one worker to look at Postgres, and carries nothing but the name of what to look at.
 * Nothing awaits a job, and workers also look unasked, so a job that is lost or late only costs time.
 */
export class Wakeups {
  readonly transport: Transport;
  readonly #log: Logger;
  readonly #lockMs: number;
  readonly #queues = new Map<string, Closable<Queue>>();
  readonly #workers = new Set<Closable<Worker>>();
  /** The bells being rung, and whether they must ring again afterwards. */
  readonly #ringing = new Map<string, boolean>();
  readonly #local = new Map<string, () => void>();
  readonly #alarms = new Map<string, number>();
  #localAlarm: ((chore: string) => void) | undefined;
  #closed = false;

  constructor(transport: Transport, log: Logger, lockMs: number) {
    this.transport = transport;
    this.#log = log;
    this.#lockMs = lockMs;
  }

  /** Tells one worker that a queue has tasks ready: this process's own, if it has room. */
  ring(queue: string): void {
    const local = this.#local.get(queue);
    if (local) local();
    else this.ringOthers(queue);
  }

  /** A burst of calls makes few jobs. */
  ringOthers(queue: string): void {
    const busy = this.#ringing.has(queue);
    this.#ringing.set(queue, true);
    if (!busy) void this.#keepRinging(queue);
  }

  onRing(queue: string, wake: () => void): Listener {
    const bell = this.#listen((options) => this.transport.bell(bellOf(queue), wake, options));
    this.#local.set(queue, wake);
    return {
      mute: (muted) => {
        if (muted) this.#local.delete(queue);
        else this.#local.set(queue, wake);
        bell.mute(muted);
      },
    };
  }

  /** Has one worker run a chore after `delayMs`, if that is soon: this process's own, if it is due now. */
  setAlarm(chore: string, delayMs: number): void {
    if (delayMs > ALARM_HORIZON_MS) return;
    if (delayMs <= 0 && this.#localAlarm) {
      this.#localAlarm(chore);
      return;
    }
    const now = Date.now();
    const delay = Math.max(0, Math.ceil(delayMs));
    const earlier = this.#alarms.get(chore) ?? 0;
    // The chore that an earlier alarm starts will set the next one itself.
    if (earlier > now && earlier <= now + delay) return;
    this.#alarms.set(chore, now + delay);
    void this.#add(CLOCK, chore, delay > 0 ? { delay } : { deduplication: { id: chore, keepLastIfActive: true } });
  }

  onAlarm(wake: (chore: string) => void): Listener {
    const clock = this.#listen((options) => this.transport.worker(CLOCK, wake, options));
    this.#localAlarm = wake;
    return {
      mute: (muted) => {
        this.#localAlarm = muted ? undefined : wake;
        clock.mute(muted);
      },
    };
  }

  async close(): Promise<void> {
    this.#closed = true;
    const closing = Promise.allSettled([...this.#workers, ...this.#queues.values()].map((part) => part.close()));
    // With Redis down, closing never ends.
    await Promise.race([closing, pause(CLOSE_MS)]);
    await Promise.race([this.transport.close(), pause(CLOSE_MS)]);
  }

  async #keepRinging(queue: string): Promise<void> {
    while (this.#ringing.get(queue)) {
      this.#ringing.set(queue, false);
      const added = this.#add(bellOf(queue), "ready", { deduplication: { id: "ready", keepLastIfActive: true } });
      await Promise.all([added, pause(RING_GAP_MS)]);
    }
    this.#ringing.delete(queue);
  }

  async #add(name: string, job: string, options: JobsOptions): Promise<void> {
    if (this.#closed || !this.transport.isUp()) return;
    const queue = this.#queues.get(name) ?? this.#openQueue(name);
    try {
      await queue.instance.add(job, {}, options);
    } catch (err) {
      this.#log.debug({ err }, "a wake-up was not sent");
      // BullMQ remembers a failed first connection for ever.
      if (this.#queues.get(name) === queue) this.#queues.delete(name);
      queue.close().catch(() => {});
    }
  }

  #openQueue(name: string): Closable<Queue> {
    const queue = this.transport.queue(name);
    queue.instance.on("error", () => {});
    this.#queues.set(name, queue);
    return queue;
  }

  #listen(connect: (options: ListenOptions) => Closable<Worker>): Listener {
    let muted = false;
    let current: Worker | undefined;
    const options = {
      lockDuration: this.#lockMs,
      stalledInterval: this.#lockMs,
      runRetryDelay: REOPEN_MS,
      drainDelay: 5,
    };
    const open = (): void => {
      if (this.#closed) return;
      const worker = connect(options);
      current = worker.instance;
      this.#workers.add(worker);
      if (muted) void current.pause(true);
      current.on("error", (err) => {
        this.#log.debug({ err }, "a wake-up listener failed");
        // On Postgres, a worker that cannot connect spins, so it is replaced.
        if (this.transport.kind === "redis" || !this.#workers.delete(worker)) return;
        current = undefined;
        worker.close().catch(() => {});
        setTimeout(open, REOPEN_MS).unref();
      });
    };
    open();
    return {
      mute(value) {
        if (value === muted) return;
        muted = value;
        void (muted ? current?.pause(true) : current?.resume());
      },
    };
  }
}
