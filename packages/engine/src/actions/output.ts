import type { Json, JsonObject } from "@taskherd/contract/json";
import type { z } from "zod";
import { type Action, type ActionDefinition, action } from "./action.ts";
import { checkDefinition } from "./definition.ts";
import { isFailure, reply } from "./results.ts";

export type OutputDefinition<Schema extends z.ZodType, Memory, ContextArgs> = Pick<
  ActionDefinition<Schema, unknown, Memory, ContextArgs>,
  "name" | "description" | "schema" | "handler" | "enabled" | "idempotent" | "approval" | "timeoutMs" | "retry"
>;

/** Something that the model sends out. It learns only whether that worked. */
export function output<Schema extends z.ZodType, Memory = JsonObject, ContextArgs = JsonObject>(
  definition: OutputDefinition<Schema, Memory, ContextArgs>,
): Action<Schema, unknown, Memory, ContextArgs> {
  checkDefinition("output", definition.name, definition);
  return action<Schema, unknown, Memory, ContextArgs>({
    ...definition,
    async handler(data, ctx) {
      const result = await definition.handler(data, ctx);
      return isFailure(result) ? result : reply("Sent.", { output: data as Json });
    },
  });
}
