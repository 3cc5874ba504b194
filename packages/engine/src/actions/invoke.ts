import type { Json, JsonObject } from "@taskherd/contract/json";
import { describeIssues } from "@taskherd/contract/problems";
import { z } from "zod";
import { messageOf } from "../errors.ts";
import type { Entry, EntryOf, ToolResult, Wait } from "../journal.ts";
import { wireName } from "../model.ts";
import type { ActionEffect } from "../program.ts";
import type { Action, ActionContext, RunContext } from "./action.ts";
import { answersIn, askForApproval, refusalIn, remarksOn } from "./approval.ts";
import { attempt, TimedOut } from "./attempts.ts";
import { memoryFrom } from "./context.ts";
import { outcomeUnknown, verdictOf } from "./results.ts";
import { resultOf, valueOfVerdict, withinLimit } from "./tool-result.ts";

export interface Call {
  /** Undefined if the task has no tool of that name. */
  action: Action | undefined;
  effect: ActionEffect;
  earlier: readonly Entry[];
  /** `run.memory` is never changed in place. It is replaced when a handler that changed it returns. */
  run: RunContext;
  signal: AbortSignal;
  progress(data: Json): void;
}

export type CallEntry = EntryOf<"tool.finished"> | EntryOf<"wait.began">;

/** A call that is allowed, valid and approved. */
export interface ReadyCall {
  type: "ready";
  call: Call;
  action: Action;
  args: unknown;
  ctx: ActionContext;
  remarks: string;
}

/** Never rejects for a fault of the action's. */
export async function invokeAction(call: Call): Promise<CallEntry> {
  const prepared = await prepareCall(call);
  return prepared.type === "ready" ? await runCall(prepared) : prepared;
}

/** Everything that comes before the handler. An entry means that the handler is not to run. */
export async function prepareCall(call: Call): Promise<CallEntry | ReadyCall> {
  const { action, effect, run } = call;
  if (!action) return refused(call, `There is no tool named "${effect.name}" in this task.`);
  try {
    if (action.enabled && !action.enabled(run)) return refused(call, `${action.name} is not available now.`);
    if (action.builtin === "rows" && typeof effect.args === "function")
      return refused(call, `${action.name} stores its arguments, so they cannot use secrets.`);
    const { approval, adminOnly, resumed } = answersIn(call.earlier);
    const refusal = approval && refusalIn(approval);
    if (refusal) return refused(call, refusal);

    const remarks = approval ? remarksOn(approval) : "";
    const given = approval?.arguments ?? (typeof effect.args === "function" ? effect.args(run.secrets) : effect.args);
    const parsed = parseNow(action.schema, given) ?? (await action.schema.safeParseAsync(given));
    if (!parsed.success) {
      return refused(call, `${remarks}Invalid arguments for ${action.name}: ${describeIssues(parsed.error.issues)}`);
    }

    const ctx = contextOf(call, action, resumed);
    // The worker that asked first may have had a sandbox, and so have let the owner approve.
    if (action.approval === "admin" && approval && !adminOnly) return askForApproval(effect.key, action, given);
    if (!approval && !resumed) {
      const rule = isListed(action, run.task.spec.approve_tools) || action.approval;
      const needed = typeof rule === "function" ? await rule(parsed.data, ctx) : rule;
      if (needed) return askForApproval(effect.key, action, given);
    }
    return { type: "ready", call, action, args: parsed.data, ctx, remarks };
  } catch (error) {
    return refused(call, `${action.name} did not run: ${messageOf(error)}`);
  }
}

export async function runCall({ call, action, args, ctx, remarks }: ReadyCall): Promise<CallEntry> {
  const startedAt = performance.now();
  let outcome: ToolResult | { wait: Wait };
  try {
    const returned = await (action.timeoutMs || action.retry ? attempt(action, args, ctx) : action.handler(args, ctx));
    outcome = settle(call, action, ctx, returned);
  } catch (error) {
    outcome = thrown(call, action, error);
  }
  if ("wait" in outcome) return { type: "wait.began", data: { key: call.effect.key, on: outcome.wait } };
  const text = withinLimit(remarks + outcome.text);
  const ms = Math.round(performance.now() - startedAt);
  return { type: "tool.finished", data: { key: call.effect.key, name: action.name, ms, ...outcome, text } };
}

/** By either spelling of its name, as in `tools`. */
const isListed = ({ name }: Action, names: readonly string[] = []): boolean =>
  names.some((listed) => wireName(listed) === wireName(name));

/** Undefined for a schema with an asynchronous check. Parsing every schema that way would be much slower. */
function parseNow(schema: z.ZodType, given: JsonObject): z.ZodSafeParseResult<unknown> | undefined {
  try {
    return schema.safeParse(given);
  } catch (error) {
    if (error instanceof z.core.$ZodAsyncError) return undefined;
    throw error;
  }
}

function contextOf(
  { effect, run, signal, progress }: Call,
  action: Action,
  resumed: ActionContext["resumed"],
): ActionContext {
  const tryAt = effect.key.indexOf("#");
  return {
    taskId: run.taskId,
    userId: run.userId,
    metadata: run.metadata,
    secrets: run.secrets,
    task: run.task,
    id: run.id,
    args: run.args,
    memory: run.id ? structuredClone(run.memory) : {},
    call: { id: effect.callId ?? effect.key, name: action.name },
    idempotencyKey: `${effect.beganIn ?? run.taskId}/${tryAt < 0 ? effect.key : effect.key.slice(0, tryAt)}`,
    abortSignal: signal,
    progress,
    resumed,
    state: effect.state,
  };
}

function settle(
  { effect, run }: Call,
  action: Action,
  ctx: ActionContext,
  returned: unknown,
): ToolResult | { wait: Wait } {
  try {
    if (run.id) keepMemory(run, action, ctx.memory);
    const verdict = verdictOf(returned);
    if (!verdict) return resultOf(action, returned, effect.state !== undefined);
    if ("wait" in verdict) return verdict;
    const result = { ...verdict, text: String(verdict.text) };
    if (result.details !== undefined) result.details = JSON.parse(JSON.stringify(result.details));
    if (effect.state && !result.unknown) result.value = valueOfVerdict(result);
    return result;
  } catch (error) {
    // Said apart from a throw, so that the model does not repeat what has already been done.
    return {
      text: `${action.name} ran, but its result or memory could not be kept: ${messageOf(error)}`,
      is_error: true,
    };
  }
}

function keepMemory(run: RunContext, { writesMemory }: Action, changed: JsonObject): void {
  const text = JSON.stringify(changed);
  if (text === JSON.stringify(run.memory)) return;
  if (writesMemory === false) throw new Error("it changed ctx.memory, but says writesMemory: false");
  run.memory = memoryFrom(text);
}

function thrown({ signal }: Call, action: Action, error: unknown): ToolResult {
  const cutOff = error instanceof TimedOut || signal.aborted;
  if (cutOff && !action.idempotent && !action.builtin) {
    return verdictOf(outcomeUnknown(signal.aborted ? `${action.name} was stopped.` : messageOf(error))) as ToolResult;
  }
  return { text: messageOf(error) || `${action.name} failed.`, is_error: true };
}

const refused = ({ action, effect }: Call, text: string): EntryOf<"tool.finished"> => ({
  type: "tool.finished",
  data: { key: effect.key, name: action?.name ?? effect.name, ms: 0, text: withinLimit(text), is_error: true },
});
