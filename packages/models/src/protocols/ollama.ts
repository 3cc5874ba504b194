import type { ModelOptions } from "@taskherd/contract/tasks";
import type { Message } from "@taskherd/engine/model";
import { toJson } from "@taskherd/engine/storable";
import type { Draft } from "../draft.ts";
import { streamFailure } from "../failures.ts";
import { chatHead } from "./openai-chat.ts";
import {
  bearer,
  callName,
  count,
  type Fields,
  oncePerMessage,
  resultText,
  unseal,
  urlOf,
  type Wire,
  type WireTarget,
} from "./protocol.ts";
import { alternating } from "./turns.ts";

interface Line {
  error?: unknown;
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function?: { name?: string; arguments?: unknown } }[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

const THINKING_LEVELS = { minimal: "low", low: "low", medium: "medium", high: "high", xhigh: "high" };

export function ollama(target: WireTarget): Wire {
  const { provider, model } = target;
  const serialise = oncePerMessage((message) => toJson(turnOf(target, message)));
  return {
    url: urlOf(provider, "/api/chat", "/v1"),
    headers: bearer(provider),
    framing: "lines",
    head: (system, tools) => chatHead(model, system, tools),
    history: (messages) => alternating(messages).map(serialise).join(","),
    settings: (options) => ({
      // Without these Ollama drops the start of a long conversation in silence.
      truncate: false,
      shift: false,
      think: thinkOf(model, options),
      options: {
        num_ctx: target.contextWindow,
        num_predict: options.max_tokens,
        temperature: options.temperature,
        top_p: options.top_p,
        stop: options.stop,
        seed: options.seed,
      },
    }),
    reader: (draft) => (line: Line) => read(draft, line),
  };
}

/** Only gpt-oss has levels; other models think or do not. */
function thinkOf(model: string, { reasoning_effort: effort }: ModelOptions): string | boolean | undefined {
  if (!effort) return undefined;
  return effort !== "none" && (!model.includes("gpt-oss") || THINKING_LEVELS[effort]);
}

function turnOf(target: WireTarget, message: Message): Fields {
  if (message.role === "user") return { role: "user", content: message.text };
  if (message.role === "tool") {
    return { role: "tool", tool_name: callName(message.name), content: resultText(message.text) };
  }
  const calls = message.calls.map((call) => ({ function: { name: callName(call.name), arguments: call.arguments } }));
  return {
    role: "assistant",
    content: message.text,
    thinking: unseal(target, message.carry) ? message.reasoning : undefined,
    tool_calls: calls.length ? calls : undefined,
  };
}

function read(draft: Draft, line: Line): void {
  if (line.error) draft.failure = streamFailure(line);
  draft.add("reasoning", line.message?.thinking);
  draft.add("text", line.message?.content);
  for (const call of line.message?.tool_calls ?? []) {
    draft.addArguments(draft.startCall(call.id, call.function?.name), call.function?.arguments ?? {});
  }
  if (!line.done) return;
  if (draft.reasoning) draft.carry = "thinking";
  if (line.done_reason === "length") draft.cut = "length";
  draft.tokens = { input: count(line.prompt_eval_count), cached: 0, cacheWrite: 0, output: count(line.eval_count) };
  draft.close();
}
