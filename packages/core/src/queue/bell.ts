import { type Job, Worker, type WorkerOptions } from "bullmq";
import { pause } from "../db/lasting-session.ts";

/** BullMQ's own commands after a wake-up wait this long, so that they do not hold up the claim that it set off. */
export const TIDY_AFTER_MS = 3;

/**
 * Listens on Redis for a job that has nothing in it. Redis unblocks only one worker for it, so that one can look for
 * tasks at once. Taking the job first would cost a round trip, and BullMQ would wake a second worker for nothing.
 */
export class RedisBell extends Worker {
  readonly #wake: () => void;

  constructor(name: string, wake: () => void, options: WorkerOptions) {
    super(name, async () => wake(), options);
    this.#wake = wake;
  }

  protected override async moveToActive(): Promise<Job> {
    this.#wake();
    await pause(TIDY_AFTER_MS);
    // If this threw, as it does while Redis refuses writes, BullMQ would call again at once.
    await this.getBackend()
      .drain(false)
      .catch((error) => this.emit("error", error));
    // While the job was there, further rings added none.
    this.#wake();
    return this.nextJobFromJobData();
  }
}
