import type { Json } from "@taskherd/contract/json";
import type { z } from "zod";
import { type Action, type ActionDefinition, action, type Undeclared } from "./action.ts";
import { checkDefinition } from "./definition.ts";
import { isFailure, reply } from "./results.ts";

export type OutputDefinition<Schema extends z.ZodType, Memory, ContextArgs> = Pick<
  ActionDefinition<Schema, unknown, Memory, ContextArgs>,
  | "name"
  | "description"
  | "schema"
  | "handler"
  | "enabled"
  | "idempotent"
  | "approval"
  | "timeoutMs"
  | "retry"
  | "writesMemory"
>;

/** Something that the model sends out. It learns only whether that worked. */
export function output<Schema extends z.ZodType, Memory = Undeclared, ContextArgs = Undeclared>(
  definition: OutputDefinition<Schema, Memory, ContextArgs>,
): Action<Schema, unknown, Memory, ContextArgs>;
/** Not for calling: see the same overload of `action`. */
export function output<Never>(definition: never, never: never): () => Never;
export function output(definition: OutputDefinition<z.ZodType, Undeclared, Undeclared>): unknown {
  checkDefinition("output", definition.name, definition);
  return action({
    ...definition,
    async handler(data, ctx) {
      const result = await definition.handler(data, ctx);
      return isFailure(result) ? result : reply("Sent.", { output: data as Json });
    },
  });
}
