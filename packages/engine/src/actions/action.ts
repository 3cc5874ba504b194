import type { Json, JsonObject } from "@taskherd/contract/json";
import type { TaskKind } from "@taskherd/contract/tasks";
import type { z } from "zod";
import type { Answer, TaskSpec } from "../journal.ts";
import { checkDefinition } from "./definition.ts";

/** The task that an action runs in. */
export interface TaskInfo {
  id: string;
  userId: string;
  kind: TaskKind;
  spec: TaskSpec;
  sessionId: string | null;
  /** The ids of the skills that this run has loaded. */
  skills: ReadonlySet<string>;
}

/** What `enabled` sees: an action's context, less the call. */
export interface RunContext<Memory = JsonObject, ContextArgs = Undeclared> {
  taskId: string;
  userId: string;
  metadata: JsonObject;
  secrets: Readonly<Record<string, string>>;
  task: TaskInfo;
  /** The id, arguments and durable memory of the task's context. Empty when it has none. */
  id: string;
  args: ContextArgs;
  memory: Memory;
}

export interface ActionContext<Memory = JsonObject, ContextArgs = Undeclared> extends RunContext<Memory, ContextArgs> {
  call: { id: string; name: string };
  /** The same on every replay of this call: pass it to services that deduplicate. */
  idempotencyKey: string;
  abortSignal: AbortSignal;
  progress(data: Json): void;
  /** Set when the handler returned `suspend(…)` earlier and that wait is over. */
  resumed?: Answer;
  /** In a workflow, its state. Read it, but do not change it. */
  state?: JsonObject;
}

export interface ActionDefinition<Schema extends z.ZodType, Result, Memory, ContextArgs> {
  name: string;
  description: string;
  /** Its line in the system prompt. Default: the description's first sentence. */
  summary?: string;
  schema: Schema;
  /** What the model is shown in place of the JSON Schema that `schema` gives. */
  parameters?: JsonObject | ((task: TaskInfo) => JsonObject);
  handler(args: z.output<Schema>, ctx: ActionContext<Memory, ContextArgs>): Result | Promise<Result>;
  enabled?(ctx: RunContext<Memory, ContextArgs>): boolean;
  /** Safe to run again after a crash, and beside other such calls. */
  idempotent?: boolean;
  /** Calls that share a context's memory run one at a time. With `false`, this one only reads it, and need not wait. */
  writesMemory?: boolean;
  /** Whether a person must approve a call. With `"admin"`, that person must be an admin. */
  approval?: boolean | "admin" | Approval<z.output<Schema>, ActionContext<Memory, ContextArgs>>;
  timeoutMs?: number;
  /** Further tries after a throw, with back-off. Needs `idempotent`. */
  retry?: number;
  returns?: z.ZodType;
  format?(result: Result): string;
  /**
   * Default: everywhere. A `"chat"` action reaches a task only when the task's `tools` names it, and no model is
   * offered a `"workflows"` one.
   */
  offeredIn?: "tasks" | "chat" | "workflows";
  /**
   * `"suspends"`: may wait or end the task, has no outside effect, and so repeats safely but never overlaps.
   * `"rows"`: writes taskherd's own rows, in the transaction that stores its result.
   */
  builtin?: "suspends" | "rows";
}

type Approval<Args, Context> = { check(args: Args, ctx: Context): boolean | Promise<boolean> }["check"];

export type Action<
  Schema extends z.ZodType = z.ZodType,
  Result = unknown,
  Memory = JsonObject,
  ContextArgs = JsonObject,
> = ActionDefinition<Schema, Result, Memory, ContextArgs> & { readonly kind: "taskherd.action" };

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The memory and args of an action that is written apart from its context and does not declare them. */
// biome-ignore lint/suspicious/noExplicitAny: with `unknown`, such an action could not use its memory at all
export type Undeclared = Record<string, any>;

export function action<Schema extends z.ZodType, Result, Memory = Undeclared, ContextArgs = Undeclared>(
  definition: ActionDefinition<Schema, Result, Memory, ContextArgs>,
): Action<Schema, Result, Memory, ContextArgs>;
/**
 * Not for calling. TypeScript checks a call last if one of its overloads returns a function, and only then has an
 * action that is written inside `context({…})` that context's memory to infer from.
 */
export function action<Never>(definition: never, never: never): () => Never;
export function action(definition: Omit<Action, "kind">): unknown {
  const { name } = definition;
  checkDefinition("action", name, definition);
  if (typeof definition.description !== "string") throw new Error(`action "${name}" needs a description`);
  if (definition.retry && !definition.idempotent) {
    throw new Error(`action "${name}": retry needs idempotent: true, since a failed try may have taken effect`);
  }
  const { timeoutMs = 1 } = definition;
  if (!(timeoutMs > 0 && timeoutMs <= LONGEST_TIMER_MS)) {
    throw new Error(`action "${name}": timeoutMs is a number from 1 to ${LONGEST_TIMER_MS}`);
  }
  return { ...definition, kind: "taskherd.action" };
}

export const isAction = (value: unknown): value is Action => (value as Action | null)?.kind === "taskherd.action";

/** Whether a call that a crash cut off may run again. */
export const isRepeatable = (action: Action | undefined): boolean =>
  action !== undefined && (action.idempotent === true || action.builtin !== undefined);
