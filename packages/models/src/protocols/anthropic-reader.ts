import type { JsonObject } from "@taskherd/contract/json";
import { type Draft, type DraftCall, PART_SIZE } from "../draft.ts";
import { streamFailure } from "../failures.ts";
import { count } from "./protocol.ts";

/** A reply's blocks in order: thinking ones whole, since they are signed, and only the places of the others. */
export type Layout = (JsonObject | "text" | "call")[];

interface Block {
  type: string;
  id?: string;
  name?: string;
  input?: JsonObject;
  text?: string;
  thinking?: string;
  signature?: string;
  data?: string;
}

type AnthropicUsage = Partial<
  Record<"input_tokens" | "output_tokens" | "cache_read_input_tokens" | "cache_creation_input_tokens", number | null>
>;

interface Payload {
  type?: string;
  error?: unknown;
  index?: number;
  content_block?: Block;
  delta?: { text?: string; thinking?: string; signature?: string; partial_json?: string; stop_reason?: string };
  message?: Payload;
  usage?: AnthropicUsage;
  content?: Block[];
  stop_reason?: string | null;
}

export function anthropicReader(draft: Draft): (payload: Payload) => void {
  const layout: Layout = [];
  const calls = new Map<number | undefined, DraftCall>();
  const thoughts = new Map<number | undefined, { thinking: string; signature: string }>();
  let uncached = 0;

  function start(index: number | undefined, block: Block): void {
    draft.size += PART_SIZE;
    if (block.type === "text") {
      layout.push("text");
      draft.add("text", block.text);
    } else if (block.type === "tool_use") {
      layout.push("call");
      const call = draft.startCall(block.id, block.name);
      calls.set(index, call);
      // A streamed call opens with `{}` in place of the arguments that follow.
      if (index === undefined || Object.keys(block.input ?? {}).length) draft.addArguments(call, block.input);
    } else if (block.type === "thinking") {
      const thought = { type: "thinking", thinking: block.thinking ?? "", signature: block.signature ?? "" };
      layout.push(thought);
      thoughts.set(index, thought);
      draft.add("reasoning", block.thinking);
    } else if (block.type === "redacted_thinking") {
      layout.push({ type: block.type, data: block.data ?? "" });
      draft.size += block.data?.length ?? 0;
    }
  }

  function extend({ index, delta = {} }: Payload): void {
    draft.add("text", delta.text);
    const call = calls.get(index);
    if (call) draft.addArguments(call, delta.partial_json);
    const thought = thoughts.get(index);
    if (!thought) return;
    thought.thinking += delta.thinking ?? "";
    thought.signature += delta.signature ?? "";
    draft.size += delta.signature?.length ?? 0;
    draft.add("reasoning", delta.thinking);
  }

  /** Each report is a running total, and leaves out what has not changed. */
  function tally(usage: AnthropicUsage | undefined): void {
    if (!usage) return;
    uncached = count(usage.input_tokens ?? uncached) || (usage.cache_read_input_tokens ? 0 : uncached);
    const cached = count(usage.cache_read_input_tokens ?? draft.tokens?.cached);
    const cacheWrite = count(usage.cache_creation_input_tokens ?? draft.tokens?.cacheWrite);
    const output = count(usage.output_tokens ?? draft.tokens?.output);
    draft.tokens = { input: uncached + cached + cacheWrite, cached, cacheWrite, output };
  }

  function stop(reason: string | null | undefined): void {
    draft.whole = true;
    if (reason === "max_tokens" || reason === "model_context_window_exceeded") draft.cut = "length";
    if (reason === "refusal") draft.cut = "refusal";
    // A thought that was cut before its signature would be refused.
    const kept = layout.filter((slot) => typeof slot === "string" || slot.signature !== "" || !draft.cut);
    if (kept.some((slot) => typeof slot === "object")) draft.carry = kept;
  }

  return (payload) => {
    if (payload.type === "content_block_delta") extend(payload);
    else if (payload.error) draft.failure = streamFailure(payload);
    else if (payload.content_block) start(payload.index, payload.content_block);
    else if (payload.type === "message_start") tally(payload.message?.usage);
    else if (payload.type === "message_delta") {
      tally(payload.usage);
      if (payload.delta?.stop_reason) stop(payload.delta.stop_reason);
    } else if (payload.type === "message_stop") {
      stop(undefined);
      draft.close();
    } else if (Array.isArray(payload.content)) {
      for (const block of payload.content) start(undefined, block);
      tally(payload.usage);
      stop(payload.stop_reason);
    }
  };
}
