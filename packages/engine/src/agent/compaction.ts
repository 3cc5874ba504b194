import type { Ending, EntryData } from "../journal.ts";
import type { Message, ModelFailure } from "../model.ts";
import type { Effect } from "../program.ts";
import { failed } from "./answer.ts";
import type { AgentEnv } from "./env.ts";
import type { AgentState } from "./state.ts";
import { mechanicalSummary, summaryRequest } from "./summary.ts";
import { BYTES_PER_TOKEN, shorten, tokensOf } from "./text.ts";
import { type Cut, summaryMessage, type Transcript } from "./transcript.ts";

declare module "../journal.ts" {
  interface EntryData {
    /** All but the newest messages and the words of people gave way to `summary`. */
    "context.compacted": Cut & {
      key: string;
      reason: "filling" | "overflow";
      summary: string;
      summary_by: "model" | "digest";
    };
  }
}

/** Of the window, unless the task sets `max_tokens`. */
const REPLY_SHARE = 0.2;
/** Of a request that overflowed, the most that later ones may hold. */
const REFUSED_SHARE = 0.8;
/** Shares of the free room. What a compaction leaves must be well under all of it, or the next would come at once. */
const SHARE = { recent: 0.35, newestTurn: 0.65, summary: 0.2, results: 0.5 };
const MAX_SUMMARY_TOKENS = 2000;
const MIN_RESULT_TOKENS = 100;
const MIN_SAVING_TOKENS = 20;
/** With less free room than this, compacting ahead of time would leave the model nothing to work with. */
const MIN_FREE_TOKENS = 200;

const sumTokens = (messages: readonly Message[]): number => messages.reduce((sum, each) => sum + tokensOf(each), 0);

/** Keeps the transcript inside the model's window. Sizes are in estimated tokens unless they say otherwise. */
export class Compactor {
  readonly #transcript: Transcript;
  /** The provider's count for a whole request, beside our estimate of its messages. */
  #measured = { reported: 0, estimated: 0 };
  #learntWindow = Infinity;
  #smallestRefused = Infinity;
  #overflow: ModelFailure | undefined;
  #justCompacted = false;
  #aside: { key: string; text: string } | undefined;

  constructor(transcript: Transcript) {
    this.#transcript = transcript;
  }

  accepted(inputTokens: number): void {
    this.#measure(inputTokens);
    this.#justCompacted = false;
  }

  refused(error: ModelFailure): void {
    this.#measure(error.prompt_tokens);
    this.#learntWindow = error.context_window || this.#learntWindow;
    this.#smallestRefused = Math.min(this.#smallestRefused, this.#transcript.tokens);
    this.#overflow = error;
  }

  heard(key: string, text: string): void {
    this.#aside = { key, text: text.trim() };
  }

  compacted(data: EntryData["context.compacted"]): void {
    this.#transcript.compact(data, data.summary);
    this.#overflow = this.#aside = undefined;
    this.#justCompacted = true;
  }

  /** Characters that each of a turn's results may have, if the window is known. */
  resultRoom(state: AgentState, env: AgentEnv, calls: number): number | undefined {
    const free = this.#free(state, env);
    if (free === Infinity) return undefined;
    return Math.floor(Math.max(MIN_RESULT_TOKENS, (free * SHARE.results) / calls)) * BYTES_PER_TOKEN;
  }

  /** What must happen before the next model call, if anything. */
  check(state: AgentState, env: AgentEnv): Effect[] | Ending | undefined {
    const transcript = this.#transcript;
    const free = Math.max(0, this.#free(state, env));
    const loose = transcript.tokens - transcript.pinnedTokens;
    if (!this.#overflow && (loose <= free || free < MIN_FREE_TOKENS || this.#justCompacted)) return undefined;

    const summaryTokens = Math.min(MAX_SUMMARY_TOKENS, Math.floor(free * SHARE.summary));
    const { cut, tokens } = chooseCut(transcript, free);
    if (tokens + summaryTokens + tokensOf(summaryMessage("")) + MIN_SAVING_TOKENS <= loose) {
      return [this.#compaction(state, cut, summaryTokens, free)];
    }
    if (!this.#overflow) return undefined;
    const message = `The request does not fit the model's context window, and nothing more can be cut: ${this.#overflow.message}`;
    return failed("context_overflow", message);
  }

  /** First the request for a summary, and once that is settled, the entry. */
  #compaction({ turns, spec }: AgentState, cut: Cut, summaryTokens: number, free: number): Effect {
    const transcript = this.#transcript;
    const dropped = transcript.messages
      .slice(0, transcript.messages.length - cut.kept)
      .filter((message) => message !== transcript.summary?.message && !transcript.isPinned(message));
    const material = { task: spec.prompt ?? "", earlier: transcript.summary?.text ?? "", dropped };
    // The key names the cut, so that a summary is never used for a cut other than its own.
    const summaryKey = `turn${turns + 1}/summary${cut.kept}`;
    const heard = this.#aside?.key === summaryKey ? this.#aside.text : undefined;
    if (heard === undefined && dropped.length > 0 && free >= MIN_FREE_TOKENS) {
      return { key: summaryKey, do: "model", request: summaryRequest(material, summaryTokens, free) };
    }
    const key = `turn${turns + 1}/compact`;
    const summary = shorten(heard || mechanicalSummary(material, summaryTokens), summaryTokens);
    const reason = this.#overflow ? "overflow" : "filling";
    const data = { key, ...cut, reason, summary, summary_by: heard ? "model" : "digest" } as const;
    return { key, do: "record", entry: { type: "context.compacted", data } };
  }

  #measure(reported: number | undefined): void {
    if (reported) this.#measured = { reported, estimated: this.#transcript.tokens };
  }

  /** The room for all that can be compacted: the window, less the reply and what must stay. */
  #free({ spec, steers }: AgentState, env: AgentEnv): number {
    const { pinnedTokens } = this.#transcript;
    const belowRefused = (this.#smallestRefused - pinnedTokens) * REFUSED_SHARE;
    const window = Math.min(env.contextWindow() ?? Infinity, this.#learntWindow);
    if (window === Infinity) return belowRefused;
    const overhead = env.overheadTokens();
    const { reported, estimated } = this.#measured;
    // Real tokens per estimated one. Some servers leave cached tokens out, and none needs more than one a byte.
    const scale = Math.min(BYTES_PER_TOKEN, Math.max(1, reported / (overhead + estimated || 1)));
    const left = window / scale - overhead - pinnedTokens - sumTokens(steers);
    const reply = (spec.model_options?.max_tokens ?? window * REPLY_SHARE) / scale;
    return Math.min(belowRefused, left - Math.min(reply, left / 2));
  }
}

/** Keeps whole turns from the end. The newest, whose results the model has yet to see, is shortened before it is lost. */
function chooseCut(transcript: Transcript, free: number): { cut: Cut; tokens: number } {
  const { messages } = transcript;
  let best: { cut: Cut; tokens: number } = { cut: { kept: 0 }, tokens: 0 };
  let tokens = 0;
  let holdsTurn = false;
  for (let kept = 1; kept <= messages.length; kept++) {
    const message = messages[messages.length - kept] as Message;
    if (message === transcript.summary?.message) break;
    if (!transcript.isPinned(message)) tokens += tokensOf(message);
    if (message.role === "tool") continue;
    const room = free * (holdsTurn ? SHARE.recent : SHARE.newestTurn);
    if (tokens > room) return (!holdsTurn && clipped(messages.slice(-kept), tokens, room)) || best;
    best = { cut: { kept }, tokens };
    holdsTurn ||= message.role === "assistant";
  }
  return best;
}

function clipped(turn: readonly Message[], tokens: number, room: number): { cut: Cut; tokens: number } | undefined {
  const results = turn.filter((message) => message.role === "tool");
  const withoutResults = tokens - sumTokens(results) + sumTokens(results.map((result) => ({ ...result, text: "" })));
  const clip = Math.floor((room - withoutResults) / results.length);
  return clip >= MIN_RESULT_TOKENS / 4 ? { cut: { kept: turn.length, clip }, tokens: room } : undefined;
}
