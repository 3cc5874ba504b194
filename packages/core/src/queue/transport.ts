import { messageOf } from "@taskherd/engine/errors";
import { createPostgresBackend, type Processor, Queue, type QueueOptions, Worker, type WorkerOptions } from "bullmq";
import type { Logger } from "pino";
import type { Backend } from "../db/backend.ts";

export interface Closable<T> {
  instance: T;
  close(): Promise<void>;
}

/** Makes BullMQ's queues and workers on whichever store holds its jobs. */
export interface Transport {
  kind: "redis" | "postgres";
  queue(name: string): Closable<Queue>;
  worker(name: string, processor: Processor, options: Omit<WorkerOptions, "connection">): Closable<Worker>;
  isUp(): boolean;
  close(): Promise<void>;
}

const QUEUE_OPTIONS: Omit<QueueOptions, "connection"> = {
  defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
  streams: { events: { maxLen: 100 } },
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
  return {
    kind: "redis",
    queue(name) {
      const instance = new Queue(name, { ...QUEUE_OPTIONS, ...options });
      return { instance, close: () => instance.close() };
    },
    worker(name, processor, workerOptions) {
      const instance = new Worker(name, processor, { ...workerOptions, ...options });
      return { instance, close: () => instance.close(true) };
    },
    isUp: () => shared.status === "ready",
    close: async () => shared.disconnect(),
  };
}

export function postgresTransport(backend: Backend): Transport {
  const shared = backend.openQueuePool().setMaxListeners(0);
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
    worker(name, processor, options) {
      // A worker pins one connection for LISTEN, so it cannot share a pool.
      const connection = backend.openQueuePool();
      const instance = new Worker(
        name,
        processor,
        { ...options, connection },
        createPostgresBackend,
      ) as unknown as Worker;
      return { instance, close: () => instance.close(true).finally(() => connection.end()) };
    },
    isUp: () => true,
    close: () => shared.end(),
  };
}
