import type { JsonObject } from "@taskherd/contract/json";
import { type Draft, type DraftCall, PART_SIZE } from "../draft.ts";
import { streamFailure } from "../failures.ts";
import type { Tokens } from "../prices.ts";
import { count } from "./protocol.ts";

export type ChatCarry = {
  /** The field that the reasoning came in, and goes back in. */
  field?: "reasoning_content" | "reasoning";
  reasoning_details?: JsonObject[];
  extra_content?: JsonObject;
};

interface CallDelta {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown };
  extra_content?: JsonObject;
}

interface Delta extends Omit<ChatCarry, "field"> {
  content?: string | { text?: string; thinking?: { text?: string }[] }[] | null;
  refusal?: string | null;
  reasoning_content?: string | null;
  reasoning?: string | null;
  tool_calls?: CallDelta[] | null;
}

interface ChatUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_cache_hit_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
}

interface Chunk {
  error?: unknown;
  choices?: { index?: number; delta?: Delta; message?: Delta; finish_reason?: string | null; error?: unknown }[];
  usage?: ChatUsage | null;
  x_groq?: { usage?: ChatUsage };
}

const BROKEN_OFF = /error|insufficient_system_resource|abort|malformed_function_call/i;

export function chatReader(draft: Draft): (chunk: Chunk) => void {
  const byIndex = new Map<number | undefined, DraftCall>();

  function readCall(delta: CallDelta, whole: boolean): void {
    const name = delta.function?.name;
    let call = whole ? undefined : byIndex.get(delta.index);
    if (call && delta.id && call.id && delta.id !== call.id) call = draft.calls.find(({ id }) => id === delta.id);
    // With no ids, only a name and fresh arguments after finished ones show that another call begins.
    else if (call && !delta.id && name && beginsAnother(call, name, delta.function?.arguments)) call = undefined;
    call ??= draft.startCall(delta.id, name);
    byIndex.set(delta.index, call);
    if (delta.id) call.id ||= String(delta.id);
    if (name) call.name ||= String(name);
    if (delta.extra_content) call.carry = delta.extra_content;
    draft.addArguments(call, delta.function?.arguments);
  }

  return (chunk) => {
    const usage = chunk.usage ?? chunk.x_groq?.usage;
    if (usage) draft.tokens = tokensOf(usage);
    const choice = chunk.choices?.[0];
    if (chunk.error || choice?.error) draft.failure = streamFailure(chunk.error ? chunk : choice);
    if (!choice || choice.index || draft.failure) return;

    const delta = choice.delta ?? choice.message;
    if (delta) readWords(draft, delta);
    if (delta?.tool_calls) for (const call of delta.tool_calls) readCall(call, !choice.delta);
    if (choice.finish_reason) finish(draft, choice.finish_reason);
    else if (!choice.delta && choice.message) draft.whole = true;
  };
}

function beginsAnother(call: DraftCall, name: string, piece: unknown): boolean {
  if (call.name && call.name !== name) return true;
  if (!piece || !call.json.trimEnd().endsWith("}")) return false;
  return typeof piece !== "string" || piece.trimStart().startsWith("{");
}

function carryOf(draft: Draft): ChatCarry {
  draft.carry ??= {};
  return draft.carry as ChatCarry;
}

function readWords(draft: Draft, delta: Delta): void {
  const field = delta.reasoning_content ? "reasoning_content" : delta.reasoning ? "reasoning" : undefined;
  if (field) {
    carryOf(draft).field = field;
    draft.add("reasoning", delta[field]);
  }
  if (delta.reasoning_details) for (const detail of delta.reasoning_details) addDetail(draft, detail);
  if (delta.extra_content) carryOf(draft).extra_content = delta.extra_content;
  if (delta.refusal) {
    draft.cut = "refusal";
    draft.add("text", delta.refusal);
  }
  if (!Array.isArray(delta.content)) {
    draft.add("text", delta.content);
    return;
  }
  for (const part of delta.content) {
    for (const thought of part.thinking ?? []) draft.add("reasoning", thought.text);
    draft.add("text", part.text);
  }
}

/** OpenRouter streams each signed block in pieces, and wants it back whole. */
function addDetail(draft: Draft, detail: JsonObject): void {
  const carry = carryOf(draft);
  carry.reasoning_details ??= [];
  const last = carry.reasoning_details.at(-1);
  const continues = last && last.type === detail.type && last.index === detail.index && !detail.data;
  if (!continues) {
    carry.reasoning_details.push(detail);
    draft.size += PART_SIZE + JSON.stringify(detail).length;
    return;
  }
  for (const [key, value] of Object.entries(detail)) {
    if (!value) continue;
    const grows = key === "text" || key === "summary";
    last[key] = grows ? `${last[key] ?? ""}${value}` : value;
    if (grows) draft.size += String(value).length;
  }
}

function finish(draft: Draft, reason: string): void {
  draft.whole = true;
  if (reason === "stop" || reason === "tool_calls") return;
  if (reason === "length" || reason === "model_length") draft.cut = "length";
  else if (reason === "content_filter") draft.cut = "refusal";
  else if (BROKEN_OFF.test(reason)) draft.failure = { kind: "transient", message: `The reply broke off: ${reason}` };
}

function tokensOf(usage: ChatUsage): Tokens {
  const input = count(usage.prompt_tokens);
  return {
    input,
    cached: count(usage.prompt_tokens_details?.cached_tokens ?? usage.prompt_cache_hit_tokens),
    cacheWrite: count(usage.prompt_tokens_details?.cache_write_tokens),
    // Gemini and xAI bill reasoning as output, but count it only in the total.
    output: Math.max(count(usage.completion_tokens), count(usage.total_tokens) - input),
  };
}
