/**
 * GET    /v1/memories       memoryListQuery → page of memory
 * PATCH  /v1/memories/:id   memoryPatch → memory
 * DELETE /v1/memories/:id   → 204
 */
import { z } from "zod";
import { pageQuery, timestamp } from "./common.ts";
import { nonBlank } from "./fields.ts";

export const memory = z.object({
  id: z.string(),
  user_id: z.string(),
  session_id: z.string().nullable().describe("The conversation that it came from"),
  content: z.string(),
  source: z.string(),
  created_at: timestamp,
});
export type Memory = z.infer<typeof memory>;

export const memoryListQuery = pageQuery.extend({
  q: z.string().max(500).optional(),
  session_id: z.string().optional(),
});
export type MemoryListQuery = z.infer<typeof memoryListQuery>;

export const memoryPatch = z.strictObject({ content: nonBlank.max(10_000) });
export type MemoryPatch = z.infer<typeof memoryPatch>;
