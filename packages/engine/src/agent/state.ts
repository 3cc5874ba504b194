import { isJsonObject } from "@taskherd/contract/json";
import { noteSkill } from "../actions/tool-result.ts";
import type { Ending, Entry, EntryData, TaskSpec, Wait } from "../journal.ts";
import type { Message } from "../model.ts";
import { failed, invalidOutput, mismatchNotice, OUTPUT_RETRIES, schemaNotice } from "./answer.ts";
import { Compactor } from "./compaction.ts";
import type { AgentEnv } from "./env.ts";
import { LoopGuard } from "./loops/guard.ts";
import { withTime } from "./text.ts";
import { Transcript } from "./transcript.ts";
import { Turn } from "./turn.ts";

/** What a fork starts afresh. */
interface Attempt {
  steps: number;
  rejections: number;
  /** Replies in a row that were empty or cut off. */
  duds: number;
  /** How the model wants to end the task. A steer overrides it. */
  answer?: Ending;
  failure?: Ending;
  readonly loops: LoopGuard;
  readonly compactor: Compactor;
}

export interface AgentState {
  readonly spec: TaskSpec;
  readonly transcript: Transcript;
  /** The ids of the skills loaded so far. */
  readonly skills: Set<string>;
  readonly callIds: Set<string>;
  /** Steers that no settled model call has seen. */
  readonly steers: Message[];
  /** Settled model calls of the loop, failed ones and those before a fork included. */
  turns: number;
  open?: Turn;
  attempt: Attempt;
}

const DUD_RETRIES = 2;
const DUDS = {
  length: {
    notice: "Your reply was cut off at its token limit. Give it again from the start, short enough to fit.",
    error: "The model's replies kept reaching their token limit. Raise model_options.max_tokens.",
  },
  empty: {
    notice: "Your reply was empty. Go on with the task, or give your final answer.",
    error: "The model kept sending empty replies.",
  },
};
const AFTER_ENDING = "This call has no result, because an earlier call of the same turn ended the task.";
const BEFORE_FORK =
  "The task stopped before this call had a result. It may or may not have taken effect, and it was not run again.";

const newAttempt = (transcript: Transcript): Attempt => ({
  steps: 0,
  rejections: 0,
  duds: 0,
  loops: new LoopGuard(),
  compactor: new Compactor(transcript),
});

export function initialState(
  spec: TaskSpec,
  { history = [], currentTime }: Pick<AgentEnv, "history" | "currentTime">,
): AgentState {
  const transcript = new Transcript();
  const callIds = new Set<string>();
  for (const message of history) {
    transcript.add(message);
    if (message.role === "tool") callIds.add(message.callId);
  }
  const prompt = [spec.prompt, spec.output_schema && schemaNotice(spec.output_schema)].filter(Boolean).join("\n\n");
  transcript.pin({ role: "user", text: withTime(prompt, currentTime) });
  return { spec, transcript, skills: new Set(), callIds, steers: [], turns: 0, attempt: newAttempt(transcript) };
}

/** `turn3`, or `turn3+2` for a call that brings two steers: a reply's key thus says which steers the model saw. */
export const turnKey = ({ turns, steers }: AgentState): string =>
  steers.length > 0 ? `turn${turns + 1}+${steers.length}` : `turn${turns + 1}`;

/** The fold. It reads neither the spec nor the settings, which may differ in a fork or on the next claim. */
export function applyEntry(state: AgentState, entry: Entry): AgentState {
  const { transcript, attempt } = state;
  switch (entry.type) {
    case "model.replied":
      if (settleTurn(state, entry.data.key)) onReply(state, entry.data);
      else onAside(attempt, entry.data.key, entry.data.cut === "refusal" ? "" : entry.data.text);
      break;
    case "model.failed":
      if (settleTurn(state, entry.data.key)) onFailure(attempt, entry.data);
      else onAside(attempt, entry.data.key, "");
      break;
    case "tool.finished":
      onResult(state, entry.data);
      break;
    case "wait.began": {
      const call = state.open?.find(entry.data.key);
      if (call && letsTimePass(entry.data.on)) call.suspended = true;
      break;
    }
    case "task.resumed": {
      const call = state.open?.find(entry.data.key);
      if (call && entry.data.message) call.said = entry.data.message;
      break;
    }
    case "task.steered":
      state.steers.push({ role: "user", text: withTime(entry.data.message, entry.data.current_time) });
      attempt.loops.forget();
      break;
    case "output.rejected":
      attempt.answer = undefined;
      attempt.rejections++;
      transcript.note(mismatchNotice(entry.data.problem));
      break;
    case "loop.warned":
      transcript.note(attempt.loops.warned(entry.data));
      break;
    case "context.compacted":
      attempt.compactor.compacted(entry.data);
      break;
    case "task.forked":
      onFork(state, entry.data);
      break;
  }
  return state;
}

const letsTimePass = (on: Wait): boolean =>
  on.kind === "time" || on.kind === "children" || (on.kind === "person" && on.ask.kind === "question");

/** Whether `key` is the loop's current model call. If so, the steers that it saw join the transcript. */
function settleTurn(state: AgentState, key: string): boolean {
  const [turn, steersSeen = 0] = key.split("+");
  if (turn !== `turn${state.turns + 1}`) return false;
  state.turns++;
  for (const steer of state.steers.splice(0, Number(steersSeen))) state.transcript.pin(steer);
  state.attempt.answer = undefined;
  return true;
}

function onAside({ loops, compactor }: Attempt, key: string, text: string): void {
  loops.heard(key, text);
  compactor.heard(key, text);
}

function onReply(state: AgentState, reply: EntryData["model.replied"]): void {
  const { transcript, attempt } = state;
  const { text, model, reasoning, carry, cut } = reply;
  attempt.steps++;
  attempt.compactor.accepted(reply.usage.input_tokens);
  if (cut === "refusal") {
    attempt.failure = failed("provider_error", "The model refused, or the provider's content filter stopped it.", text);
    return;
  }
  if (reply.calls.length > 0) state.open = new Turn(`turn${state.turns}`, reply, state.callIds);
  const calls = state.open?.calls.map(({ call }) => call) ?? [];
  const empty = calls.length === 0 && text.trim() === "";
  // Providers refuse a request that holds an empty assistant message.
  if (!empty) transcript.add({ role: "assistant", model, text, calls, reasoning, carry });
  if (calls.length === 0 && (cut || empty)) {
    const dud = DUDS[cut ?? "empty"];
    if (++attempt.duds > DUD_RETRIES) attempt.failure = failed("provider_error", dud.error, text);
    else transcript.note(dud.notice);
    return;
  }
  attempt.duds = 0;
  if (calls.length === 0) attempt.answer = { status: "completed", result: text };
}

function onFailure(attempt: Attempt, { error, code }: EntryData["model.failed"]): void {
  if (error.kind === "overflow") attempt.compactor.refused(error);
  else attempt.failure = failed(code ?? "provider_error", error.message);
}

function onResult(state: AgentState, result: EntryData["tool.finished"]): void {
  const { open, attempt } = state;
  const call = open?.find(result.key);
  if (!open || !call) return;
  call.result = result;
  noteSkill(state.skills, result);
  const mismatch = isJsonObject(result.details) && result.details.outputMismatch;
  if (typeof mismatch === "string" && ++attempt.rejections > OUTPUT_RETRIES) attempt.failure = invalidOutput(mismatch);
  if (!open.settled) return;
  open.writeTo(state.transcript, AFTER_ENDING);
  attempt.loops.saw(open);
  attempt.answer = open.ending;
  state.open = undefined;
}

function onFork(state: AgentState, { message, error, current_time }: EntryData["task.forked"]): void {
  const { transcript, attempt } = state;
  state.open?.writeTo(transcript, BEFORE_FORK);
  state.open = undefined;
  for (const steer of state.steers.splice(0)) transcript.pin(steer);
  if (message) transcript.pin({ role: "user", text: withTime(message, current_time) });
  else if (attempt.steps > 0) {
    const cause = error ? ` It had stopped with this error: ${error.message}` : "";
    const nudge = `The task was restarted.${cause}\nGo on from here without repeating what is done, and give your final answer.`;
    transcript.note(withTime(nudge, current_time));
  }
  state.attempt = newAttempt(transcript);
}
