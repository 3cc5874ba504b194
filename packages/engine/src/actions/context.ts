import { isJsonObject, type JsonObject } from "@taskherd/contract/json";
import { LIMITS } from "@taskherd/contract/limits";
import { describeIssues } from "@taskherd/contract/problems";
import type { z } from "zod";
import { type Action, type ActionContext, isAction } from "./action.ts";
import { checkDefinition } from "./definition.ts";

export interface ContextState<Memory = JsonObject, Args = JsonObject> {
  id: string;
  args: Args;
  memory: Memory;
}

export interface ContextDefinition<Schema extends z.ZodType, Memory> {
  type: string;
  /** For those who read the code. */
  description?: string;
  schema: Schema;
  /** Tasks of one user whose args give the same key share their memory. */
  key?(args: z.output<Schema>): string;
  /** The first memory. Default: `{}`. */
  create?(instance: { id: string; key: string | undefined; args: z.output<Schema> }): Memory | Promise<Memory>;
  instructions?: string | Instructions<ContextState<NoInfer<Memory>, z.output<Schema>>>;
  actions?: readonly Fitting<NoInfer<Memory>, z.output<Schema>>[];
  outputs?: readonly Fitting<NoInfer<Memory>, z.output<Schema>>[];
  /** For tasks that name no `model` or `max_steps` of their own. */
  model?: string;
  maxSteps?: number;
}

/** A property, unlike a method, is checked strictly: an action may not ask for memory that the context lacks. */
type Fitting<Memory, Args> = Action<z.ZodType, unknown, Memory, Args> & {
  handler: (args: never, ctx: ActionContext<Memory, Args>) => unknown;
};

type Instructions<State> = { write(state: State): string }["write"];

export type Context<Schema extends z.ZodType = z.ZodType<JsonObject>, Memory = JsonObject> = ContextDefinition<
  Schema,
  Memory
> & { readonly kind: "taskherd.context" };

export function context<Schema extends z.ZodType, Memory = JsonObject>(
  definition: ContextDefinition<Schema, Memory>,
): Context<Schema, Memory> {
  const { type, actions = [], outputs = [], maxSteps = 1 } = definition;
  checkDefinition("context", type, definition);
  if (![...actions, ...outputs].every(isAction)) {
    throw new Error(`context "${type}": make its actions with action() and its outputs with output()`);
  }
  if (!Number.isInteger(maxSteps) || maxSteps < 1)
    throw new Error(`context "${type}": maxSteps is a whole number from 1`);
  return { ...definition, kind: "taskherd.context" };
}

export const isContext = (value: unknown): value is Context => (value as Context | null)?.kind === "taskherd.context";

export const actionsOf = (context: Context): Action[] => [...(context.actions ?? []), ...(context.outputs ?? [])];

export interface ContextInstance {
  id: string;
  args: JsonObject;
  firstMemory(): Promise<JsonObject>;
}

/** Throws if the args do not match the context's schema. */
export function instanceOf(context: Context, given: JsonObject = {}): ContextInstance {
  const parsed = context.schema.safeParse(given);
  if (!parsed.success) throw new Error(`context.args: ${describeIssues(parsed.error.issues)}`);
  const args = parsed.data;
  const key = context.key?.(args);
  // Or every caller who left that argument out would share one memory.
  if (context.key && typeof key !== "string" && typeof key !== "number") {
    throw new Error(`context "${context.type}": key() must return a string, but gave ${JSON.stringify(key)}`);
  }
  const id = key === undefined ? context.type : `${context.type}:${key}`;
  if (id.length > LIMITS.contextIdCharacters) {
    throw new Error(`its type and key come to ${id.length} characters, and ${LIMITS.contextIdCharacters} is the most`);
  }
  const firstMemory = async (): Promise<JsonObject> =>
    memoryFrom(JSON.stringify((await context.create?.({ id, key, args })) ?? {}));
  return { id, args, firstMemory };
}

export function memoryFrom(json = "null"): JsonObject {
  if (Buffer.byteLength(json) > LIMITS.memoryBytes) throw new Error(`memory holds ${LIMITS.memoryBytes} bytes at most`);
  const memory = JSON.parse(json);
  if (!isJsonObject(memory)) throw new Error("memory must be an object, such as { items: [] }");
  return memory;
}

export function instructionsOf({ instructions }: Context, { id, args, memory }: ContextState): string | undefined {
  return typeof instructions === "function" ? instructions({ id, args, memory }) : instructions;
}
