import type { JsonObject } from "@taskherd/contract/json";
import type { Message, ToolDefinition } from "@taskherd/engine/model";
import { toJson } from "@taskherd/engine/storable";
import { type ChatCarry, chatReader } from "./openai-chat-reader.ts";
import {
  bearer,
  callId,
  callName,
  type Fields,
  functionOf,
  isBlank,
  isOpenAiReasoner,
  oncePerMessage,
  openAiSampling,
  openList,
  resultText,
  unseal,
  urlOf,
  type Wire,
  type WireTarget,
} from "./protocol.ts";
import { alternating } from "./turns.ts";

/** Gemini wants a signature on past calls, and documents this one for calls that it did not make. */
const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };

export const chatHead = (model: string, system: string, tools: readonly ToolDefinition[]): string =>
  openList(
    {
      model,
      stream: true,
      tools: tools.length ? tools.map((tool) => ({ type: "function", function: functionOf(tool) })) : undefined,
    },
    "messages",
    isBlank(system) ? [] : [{ role: "system", content: system }],
  );

export function openAiChat(target: WireTarget): Wire {
  const { provider, model } = target;
  const host = new URL(provider.base_url).hostname;
  const openAi = /(^|\.)openai(\.azure)?\.com$/.test(host) || isOpenAiReasoner(model);
  const mistralApi = host.endsWith("mistral.ai");
  const mistral = mistralApi || /(mi[sx]|magis|minis|codes|devs)tral/i.test(model);
  const gemini = host.endsWith("googleapis.com");
  const idRule = mistral ? /^[A-Za-z0-9]{9}$/ : openAi ? /^.{1,40}$/ : /./;

  function assistant(message: Message & { role: "assistant" }): Fields {
    const { field, ...returned } = unseal<ChatCarry>(target, message.carry) ?? {};
    const turn: Fields = { role: "assistant", content: isBlank(message.text) ? null : message.text, ...returned };
    if (field && !returned.reasoning_details) turn[field] = message.reasoning ?? "";
    if (message.calls.length === 0) return turn;
    // DeepSeek refuses a turn with calls and without this field, whichever model made it.
    if (host.endsWith("deepseek.com")) turn.reasoning_content ??= "";
    turn.tool_calls = message.calls.map((call, position) => ({
      id: callId(call.id, idRule),
      type: "function",
      function: { name: callName(call.name), arguments: toJson(call.arguments) },
      extra_content: unseal<JsonObject>(target, call.carry) ?? (gemini && position === 0 ? UNSIGNED : undefined),
    }));
    return turn;
  }

  const serialise = oncePerMessage((message) => {
    if (message.role === "assistant") return toJson(assistant(message));
    if (message.role === "user") return toJson({ role: "user", content: message.text });
    return toJson({ role: "tool", tool_call_id: callId(message.callId, idRule), content: resultText(message.text) });
  });

  return {
    url: urlOf(provider, "/chat/completions"),
    headers: bearer(provider),
    framing: "events",
    head: (system, tools) => chatHead(model, system, tools),
    history: (messages) => alternating(messages, mistral).map(serialise).join(","),
    settings: (options) => ({
      stream_options: mistralApi ? undefined : { include_usage: true },
      max_completion_tokens: openAi ? options.max_tokens : undefined,
      max_tokens: openAi ? undefined : options.max_tokens,
      reasoning_effort: options.reasoning_effort,
      stop: options.stop,
      seed: mistralApi ? undefined : options.seed,
      random_seed: mistralApi ? options.seed : undefined,
      // Other models cache unasked.
      cache_control: host === "openrouter.ai" && model.startsWith("anthropic/") ? { type: "ephemeral" } : undefined,
      ...openAiSampling(model, options),
    }),
    reader: chatReader,
  };
}
