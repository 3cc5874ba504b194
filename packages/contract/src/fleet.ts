/**
 * GET  /v1/health                → health
 * GET  /v1/workers               admin: → page of worker
 * GET  /v1/queues                admin: → page of queue
 * POST /v1/queues/:name/pause    admin: → queue
 * POST /v1/queues/:name/resume   admin: → queue
 */
import { z } from "zod";
import { timestamp } from "./common.ts";

export const worker = z.object({
  id: z.string(),
  host: z.string(),
  version: z.string(),
  status: z.enum(["live", "draining", "lost"]),
  queues: z.array(z.string()),
  slots: z.int(),
  busy: z.int(),
  task_ids: z.array(z.string()).describe("Up to 20 of the tasks that it runs"),
  started_at: timestamp,
  last_heartbeat_at: timestamp,
});
export type Worker = z.infer<typeof worker>;

export const queue = z.object({
  name: z.string(),
  paused: z.boolean(),
  ready: z.int().describe("Tasks that could start now; waiting ones are left out"),
  running: z.int(),
  oldest_ready_seconds: z.number().describe("0 when none is ready"),
  workers: z.int().describe("Live workers that serve it"),
});
export type Queue = z.infer<typeof queue>;

export const health = z.object({
  version: z.string(),
  postgres: z.enum(["up", "embedded"]).describe("When it is down, the answer is 503"),
  redis: z.enum(["up", "down", "unused"]),
  shell: z.enum(["sandbox", "approve", "host"]).nullable().describe("As a live worker reports it"),
  default_model: z.string().nullable().describe("demo:tour until a provider exists"),
  served_queues: z.array(z.string()).describe("Queues that are not paused and have a live worker"),
});
export type Health = z.infer<typeof health>;
