import { z } from "zod";
import { pageOf, timestamp } from "./common.ts";
import { jsonObject } from "./json.ts";

export const tool = z.object({
  name: z.string(),
  description: z.string(),
  parameters: jsonObject.describe("JSON Schema"),
  idempotent: z.boolean(),
  approval: z.union([z.boolean(), z.enum(["admin", "conditional"])]),
  source: z.string().describe("built-in, a module's name, a file's path, or mcp:<server>"),
  offered_in: z.enum(["tasks", "chat", "workflows"]).optional().describe("Absent for everywhere"),
  context: z.string().optional().describe("Only tasks with this type of context have the tool"),
});
export type Tool = z.infer<typeof tool>;

export const toolCall = z.object({
  task_id: z.string(),
  seq: z.int().describe("Of its tool.finished event"),
  at: timestamp.describe("When it ended"),
  ms: z.number(),
  is_error: z.boolean(),
  text: z.string().describe("The start of its result"),
});
export type ToolCall = z.infer<typeof toolCall>;
export const toolCalls = z.object({ data: z.array(toolCall) });
export const toolCallsQuery = z.strictObject({ user_id: z.string().optional() });

export const contextType = z.object({
  type: z.string(),
  parameters: jsonObject.describe("JSON Schema of its args"),
  model: z.string().optional(),
  max_steps: z.int().optional(),
  source: z.string(),
});
export type ContextType = z.infer<typeof contextType>;

export const inputType = z.object({ name: z.string(), parameters: jsonObject, source: z.string() });

export const moduleMetadata = z
  .object({
    version: z.string(),
    description: z.string(),
    actions: z.array(z.string()),
    author: z.string(),
    requires: z.array(z.string()),
  })
  .partial();
export const actionModule = moduleMetadata.extend({ source: z.string() });
export type ActionModule = z.infer<typeof actionModule>;

/** What a process can run. Workers store it, so that an API without their modules can check names. */
export const published = z.object({
  tools: z.array(tool),
  contexts: z.array(contextType),
  inputs: z.array(inputType),
  modules: z.array(actionModule),
});
export type Published = z.infer<typeof published>;

export const toolList = published.omit({ tools: true }).extend(pageOf(tool).shape);
export type ToolList = z.infer<typeof toolList>;
