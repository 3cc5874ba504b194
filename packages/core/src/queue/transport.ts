import { messageOf } from "@taskherd/engine/errors";
import { createPostgresBackend, type Job, Queue, type QueueOptions, Worker, type WorkerOptions } from "bullmq";
import type { Logger } from "pino";
import type { Backend } from "../db/backend.ts";
import { pause } from "../db/lasting-session.ts";
import { RedisBell, TIDY_AFTER_MS } from "./bell.ts";

export interface Closable<T> {
  instance: T;
  close(): Promise<void>;
}

export type ListenOptions = Omit<WorkerOptions, "connection">;

/** Makes BullMQ's queues and workers on whichever store holds its jobs. */
export interface Transport {
  kind: "redis" | "postgres";
  queue(name: string): Closable<Queue>;
  /** Calls `wake` with the name of each job that it takes. */
  worker(name: string, wake: (job: string) => void, options: ListenOptions): Closable<Worker>;
  /** For jobs that are all alike and never delayed. It may also call `wake` when there was none. */
  bell(name: string, wake: () => void, options: ListenOptions): Closable<Worker>;
  isUp(): boolean;
  close(): Promise<void>;
}

const QUEUE_OPTIONS: Omit<QueueOptions, "connection"> = {
  defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
  streams: { events: { maxLen: 100 } },
};

const calling =
  (wake: (job: string) => void) =>
  (job: Job): Promise<void> => {
    wake(job.name);
    return pause(TIDY_AFTER_MS);
  };

export async function redisTransport(url: string, log: Logger): Promise<Transport> {
  const { Redis } = await import("ioredis");
  const shared = new Redis(url, { maxRetriesPerRequest: null, retryStrategy: (tries) => Math.min(100 * tries, 1000) });
  let down = false;
  shared.on("error", (error) => {
    if (!down) log.warn(`Redis is unreachable (${messageOf(error)}). Work goes on, but starts up to a second later.`);
    down = true;
  });
  shared.on("ready", () => {
    if (down) log.info("Redis is back");
    down = false;
  });
  const options = { connection: shared, prefix: "taskherd" };
  const closable = (instance: Worker): Closable<Worker> => ({ instance, close: () => instance.close(true) });
  return {
    kind: "redis",
    queue(name) {
      const instance = new Queue(name, { ...QUEUE_OPTIONS, ...options });
      return { instance, close: () => instance.close() };
    },
    worker: (name, wake, given) => closable(new Worker(name, calling(wake), { ...given, ...options })),
    bell: (name, wake, given) => closable(new RedisBell(name, wake, { ...given, ...options })),
    isUp: () => shared.status === "ready",
    close: async () => shared.disconnect(),
  };
}

export function postgresTransport(backend: Backend): Transport {
  const shared = backend.openQueuePool().setMaxListeners(0);
  const worker: Transport["worker"] = (name, wake, options) => {
    // A worker pins one connection for LISTEN, so it cannot share a pool.
    const connection = backend.openQueuePool();
    const instance = new Worker(
      name,
      calling(wake),
      { ...options, connection },
      createPostgresBackend,
    ) as unknown as Worker;
    return { instance, close: () => instance.close(true).finally(() => connection.end()) };
  };
  return {
    kind: "postgres",
    queue(name) {
      const instance = new Queue(
        name,
        { ...QUEUE_OPTIONS, connection: shared },
        createPostgresBackend,
      ) as unknown as Queue;
      return { instance, close: () => instance.close() };
    },
    worker,
    // Here every worker hears of a job, so only the one that takes it should look.
    bell: worker,
    isUp: () => true,
    close: () => shared.end(),
  };
}
