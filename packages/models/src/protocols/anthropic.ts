import type { ModelOptions } from "@taskherd/contract/tasks";
import type { Message } from "@taskherd/engine/model";
import { toJson } from "@taskherd/engine/storable";
import { anthropicReader, type Layout } from "./anthropic-reader.ts";
import {
  callId,
  callName,
  type Fields,
  functionOf,
  isBlank,
  oncePerMessage,
  openList,
  resultText,
  unseal,
  urlOf,
  type Wire,
  type WireTarget,
} from "./protocol.ts";
import { alternating, inWords } from "./turns.ts";

const CACHED = { type: "ephemeral" };
const CACHED_ENDING = `,"cache_control":${toJson(CACHED)}}`;
const THINKING_BUDGETS = { minimal: 1024, low: 2048, medium: 8192, high: 16_384, xhigh: 24_576 };

export function anthropicMessages(target: WireTarget): Wire {
  const { provider, model } = target;
  const serialise = oncePerMessage((message) => toJson(blocksOf(target, message)).slice(1, -1));

  return {
    url: urlOf(provider, "/v1/messages", "/v1"),
    headers: { "anthropic-version": "2023-06-01", ...(provider.api_key && { "x-api-key": provider.api_key }) },
    framing: "events",
    head(system, tools) {
      const offered = tools.map(functionOf).map(({ parameters, ...tool }, position) => ({
        ...tool,
        input_schema: parameters,
        cache_control: position === tools.length - 1 ? CACHED : undefined,
      }));
      const prompt = isBlank(system) ? undefined : [{ type: "text", text: system, cache_control: CACHED }];
      return openList({ model, stream: true, tools: tools.length ? offered : undefined, system: prompt }, "messages");
    },
    history(messages, toolsOffered) {
      // The sides alternate, starting with the user, whose turn also holds the results.
      const turns: string[] = [];
      for (const message of alternating(toolsOffered ? messages : messages.map(inWords))) {
        const sameSide = (message.role === "assistant") === (turns.length % 2 === 0);
        if (sameSide) turns[turns.length - 1] += `,${serialise(message)}`;
        else turns.push(serialise(message));
      }
      return turns.map((blocks, position) => turnOf(blocks, position, turns.length)).join(",");
    },
    settings: (options, messages) => settingsOf(target, options, messages),
    reader: anthropicReader,
  };
}

/** The last user turn is written to the cache, and the one before it is where the previous step wrote. */
function turnOf(blocks: string, position: number, total: number): string {
  if (position % 2 === 1) return `{"role":"assistant","content":[${blocks}]}`;
  return `{"role":"user","content":[${position >= total - 3 ? blocks.slice(0, -1) + CACHED_ENDING : blocks}]}`;
}

function blocksOf(target: WireTarget, message: Message): Fields[] {
  if (message.role === "user") return [{ type: "text", text: message.text }];
  if (message.role === "tool") {
    const tool_use_id = callId(message.callId);
    return [{ type: "tool_result", tool_use_id, content: resultText(message.text), is_error: message.isError }];
  }
  const text: Fields[] = isBlank(message.text) ? [] : [{ type: "text", text: message.text }];
  const calls: Fields[] = message.calls.map((call) => ({
    type: "tool_use",
    id: callId(call.id),
    name: callName(call.name),
    input: call.arguments,
  }));
  const placed = (unseal<Layout>(target, message.carry) ?? []).flatMap((slot) => {
    if (typeof slot === "object") return [slot];
    return (slot === "text" ? text : calls).splice(0, 1);
  });
  return [...placed, ...text, ...calls];
}

/** 4.5 for claude-sonnet-4-5-20250929 and 3.7 for claude-3-7-sonnet. Undefined for other makers' models. */
function claudeVersion(model: string): number | undefined {
  const found = /claude-(?:[a-z]+-)?(\d+)(?:[-.](\d)(?!\d))?/.exec(model);
  return found ? Number(`${found[1]}.${found[2] ?? 0}`) : undefined;
}

function settingsOf(target: WireTarget, options: ModelOptions, messages: readonly Message[]): Fields {
  const version = claudeVersion(target.model) ?? 0;
  const usual = version >= 3.7 ? 32_000 : version === 3 ? 4096 : 8192;
  const max_tokens = options.max_tokens ?? Math.min(usual, Math.ceil((target.contextWindow ?? Infinity) / 4));
  const base = { max_tokens, stop_sequences: options.stop };
  const effort = options.reasoning_effort;

  if (effort && effort !== "none") {
    if (version >= 4.6) {
      const level = effort === "minimal" ? "low" : effort === "xhigh" && version === 4.6 ? "high" : effort;
      return { ...base, thinking: { type: "adaptive" }, output_config: { effort: level } };
    }
    const budget_tokens = Math.min(THINKING_BUDGETS[effort], Math.floor(max_tokens * 0.8));
    if (budget_tokens >= THINKING_BUDGETS.minimal && !beganWithoutThinking(target, messages)) {
      return { ...base, thinking: { type: "enabled", budget_tokens } };
    }
  }
  // Later models take no sampling options, and earlier ones only one of the two.
  if (version > 4.6) return base;
  if (options.temperature === undefined) return { ...base, top_p: options.top_p };
  return { ...base, temperature: Math.min(1, options.temperature) };
}

/** Thinking with a budget cannot be switched on amid a run of calls, as when this model takes over from another. */
function beganWithoutThinking(target: WireTarget, messages: readonly Message[]): boolean {
  const run = messages.slice(messages.findLastIndex((turn) => turn.role === "assistant" && !turn.calls.length) + 1);
  const replies = run.filter((turn) => turn.role === "assistant");
  return replies.length > 0 && !replies.some((reply) => unseal(target, reply.carry));
}
