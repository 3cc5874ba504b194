/**
 * POST /v1/tasks/:id/fork   forkInput → 201 task
 * POST /v1/tasks/bulk       bulkInput → bulkResult
 * GET  /v1/tasks/stats      taskStatsQuery → taskStats
 */
import { z } from "zod";
import { timestamp } from "./common.ts";
import { nonBlank } from "./fields.ts";
import { isJsonObject } from "./json.ts";
import { taskFilter, taskInput, taskStatus } from "./tasks.ts";

export const forkInput = taskInput.omit({ prompt: true, workflow: true }).extend({ message: nonBlank.optional() });
export type ForkInput = z.infer<typeof forkInput>;

const METADATA = "metadata.";

/** `{"metadata.team": "red"}` becomes `{metadata: {team: "red"}}`. */
export function nestMetadata(filter: unknown): unknown {
  if (!isJsonObject(filter)) return filter;
  const { metadata = {} } = filter;
  const pairs = Object.entries(filter);
  const labels = pairs.flatMap(([name, value]) =>
    name.startsWith(METADATA) ? [[name.slice(METADATA.length), value]] : [],
  );
  if (labels.length === 0 || !isJsonObject(metadata)) return filter;
  return {
    ...Object.fromEntries(pairs.filter(([name]) => !name.startsWith(METADATA))),
    metadata: { ...metadata, ...Object.fromEntries(labels) },
  };
}

export const bulkInput = z.strictObject({
  action: z.enum(["cancel", "retry", "delete"]),
  // A null or a blank search is refused: to leave that condition out would act on more tasks.
  filter: z.preprocess(nestMetadata, taskFilter.extend({ q: nonBlank.max(500).optional() })),
  dry_run: z.boolean().optional(),
  user_id: z.string().optional().describe("For an admin: another user, or all"),
});
export type BulkInput = z.infer<typeof bulkInput>;

export const bulkResult = z.object({
  count: z.int().describe("The matches that the action applies to"),
  dry_run: z.boolean(),
  refused: z
    .array(z.object({ id: z.string(), message: z.string() }))
    .optional()
    .describe("The first 20 tasks that could not be retried, which the count leaves out"),
});
export type BulkResult = z.infer<typeof bulkResult>;

export const taskStatsQuery = taskFilter.extend({
  user_id: z.string().optional(),
  by: z.enum(["minute", "hour", "day"]).optional().describe("Adds a series; needs created_after"),
});
export type TaskStatsQuery = z.infer<typeof taskStatsQuery>;

const counts = z.record(taskStatus, z.int());
export const taskStats = z.object({
  total: z.int(),
  counts,
  cost_usd: z.number().describe("Of the tasks whose price is known"),
  series: z
    .array(z.object({ at: timestamp, counts }))
    .optional()
    .describe("By time of creation, without empty spans"),
});
export type TaskStats = z.infer<typeof taskStats>;
