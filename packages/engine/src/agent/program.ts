import type { Ending } from "../journal.ts";
import type { Effect, Program } from "../program.ts";
import { failed, judgeAnswer } from "./answer.ts";
import type { AgentEnv } from "./env.ts";
import { type AgentState, applyEntry, initialState, turnKey } from "./state.ts";

export type { AgentEnv, AgentState };

/** The agent loop: ask the model, run its calls, and repeat until it answers or a guard stops it. One per claim. */
export function agentProgram(env: AgentEnv): Program<AgentState> {
  return {
    init: (spec) => initialState(spec, env),
    apply: applyEntry,
    next: (state) => next(state, env),
    records: ["output.rejected", "loop.warned", "context.compacted"],
  };
}

function next(state: AgentState, env: AgentEnv): Effect[] | Ending {
  const { spec, open, steers, attempt } = state;
  // Before any guard, so that recovery finds the calls that were cut off whatever the settings are by then.
  if (open) return open.due((name) => env.overlaps(name), attempt.compactor.resultRoom(state, env, open.calls.length));
  if (attempt.failure) return attempt.failure;
  if (attempt.answer && steers.length === 0) {
    return judgeAnswer(attempt.answer, spec.output_schema, attempt.rejections, `turn${state.turns}/output`);
  }
  if (attempt.steps >= spec.max_steps) {
    return failed("max_steps", `The task used all of its ${spec.max_steps} model calls (max_steps) without finishing.`);
  }
  return attempt.loops.check(state, env) ?? attempt.compactor.check(state, env) ?? [askModel(state)];
}

function askModel(state: AgentState): Effect {
  const { transcript, steers } = state;
  const messages = steers.length > 0 ? [...transcript.messages, ...steers] : transcript.messages;
  return { key: turnKey(state), do: "model", request: { messages } };
}
