import type { JsonObject } from "@taskherd/contract/json";
import { noteSkill } from "../actions/tool-result.ts";
import { checkOutput } from "../agent/output-schema.ts";
import { type Ending, type Entry, type EntryData, keyOf } from "../journal.ts";
import type { ActionEffect, Effect, Program } from "../program.ts";
import { AGENT_RUN, NO_RESULT, type Workflow } from "./definition.ts";
import { Threads } from "./threads.ts";
import { Walk } from "./walk.ts";

export interface WorkflowState {
  walk: Walk;
  threads: Threads;
  /** The ids of the skills loaded so far. */
  skills: Set<string>;
  maxSteps: number;
  outputSchema?: JsonObject;
  /** Steps that were taken before the last fork, which has a fresh limit. */
  spentSteps: number;
  /** Whether calls may be under way, which they are not before a first claim. */
  active: boolean;
  /** Calls that wait for a person or for their context, and so have not started. */
  unstarted: Set<string>;
  /** Calls that were under way when a task that this one was forked from ended, each with that task's id. */
  abandoned: Map<string, string>;
}

const RECORDS = ["node.passed", "node.failed"];
const SETTLING = new Set(["tool.finished", "model.replied", "model.failed", ...RECORDS]);
const CLAIMS = new Set(["task.started", "task.continued", "task.recovered"]);

function fork(state: WorkflowState, { from, error }: EntryData["task.forked"]): void {
  const { threads, unstarted, abandoned } = state;
  const underWay = state.active && error?.code !== "max_steps" ? threads.due.keys() : [];
  for (const key of underWay) if (!unstarted.has(key) && !abandoned.has(key)) abandoned.set(key, from);
  unstarted.clear();
  state.active = false;
  threads.retry();
  state.spentSteps = [...threads.due.values()].reduce((most, { step }) => Math.max(most, step - 1), 0);
}

function apply(state: WorkflowState, entry: Entry): WorkflowState {
  const { threads } = state;
  const key = keyOf(entry);
  if (entry.type === "task.forked") fork(state, entry.data);
  else if (CLAIMS.has(entry.type)) state.active = true;
  else if (entry.type === "tool.finished") noteSkill(state.skills, entry.data);
  if (key === undefined) return state;
  if (entry.type === "wait.began" && ["person", "concurrency"].includes(entry.data.on.kind)) state.unstarted.add(key);
  else state.unstarted.delete(key);
  if (SETTLING.has(entry.type)) state.abandoned.delete(key);
  const effect = threads.due.get(key)?.effect;
  if (entry.type === "wait.began" && entry.data.on.kind === "children" && effect?.do === "action") {
    // From here on the call goes by its child's id, which is how `agent.run` finds the result.
    if (effect.name === AGENT_RUN) effect.callId = entry.data.on.ids[0];
  }
  // An answer settles an interrupt. On an action it is an approval or a reply, which the host deals with.
  const answered = entry.type === "task.resumed" && effect?.do === "wait";
  if (answered || SETTLING.has(entry.type)) threads.settle(key, entry);
  return state;
}

function giveUpOn({ key, name }: ActionEffect): Effect {
  const text = "The earlier task ended during this call, so its outcome is unknown.";
  const data = { key, name, ms: 0, text, is_error: true, unknown: true } as const;
  return { key, do: "record", entry: { type: "tool.finished", data } };
}

function completed(output: JsonObject, { outputSchema: schema, walk }: WorkflowState): Ending {
  const checked = schema && checkOutput(schema, output);
  if (checked && "problem" in checked) {
    const message = `The last state does not match output_schema: ${checked.problem}`;
    return { status: "failed", error: { code: "invalid_output", message }, output };
  }
  const result = typeof output.result === "string" ? output.result : NO_RESULT;
  return { status: "completed", result, output, ...walk.main.finished };
}

// The limit is applied here and not in the fold, so that a fork with a lower one still replays every entry.
function next(state: WorkflowState, isRepeatable: (action: string) => boolean): Effect[] | Ending {
  const { threads, maxSteps } = state;
  const output = state.walk.main.state;
  if (threads.outcome?.error) return { status: "failed", error: threads.outcome.error, output };
  if (threads.outcome) return completed(output, state);
  const due: Effect[] = [];
  for (const { effect, step } of threads.due.values()) {
    if (step - state.spentSteps > maxSteps) continue;
    const beganIn = state.abandoned.get(effect.key);
    if (effect.do !== "action" || !beganIn) due.push(effect);
    else due.push(effect.name !== AGENT_RUN && isRepeatable(effect.name) ? { ...effect, beganIn } : giveUpOn(effect));
  }
  if (due.length > 0) return due;
  const message = `The workflow did not end within ${maxSteps} nodes. Check its cycles, or raise max_steps.`;
  return { status: "failed", error: { code: "max_steps", message }, output };
}

/** `isRepeatable` says which calls a fork may make again, of those that a cancel or a time limit cut off. */
export const workflowProgram = (
  workflow: Workflow,
  isRepeatable: (action: string) => boolean = () => false,
): Program<WorkflowState> => ({
  init: ({ input, max_steps: maxSteps, output_schema: outputSchema }) => {
    const walk = new Walk(workflow);
    const threads = new Threads(walk.run(input));
    return {
      walk,
      threads,
      skills: new Set(),
      maxSteps,
      outputSchema,
      spentSteps: 0,
      active: false,
      unstarted: new Set(),
      abandoned: new Map(),
    };
  },
  apply,
  next: (state) => next(state, isRepeatable),
  records: RECORDS,
});
