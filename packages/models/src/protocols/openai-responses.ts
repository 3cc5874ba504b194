import type { JsonObject } from "@taskherd/contract/json";
import type { Message } from "@taskherd/engine/model";
import { toJson } from "@taskherd/engine/storable";
import { type Draft, PART_SIZE } from "../draft.ts";
import { streamFailure } from "../failures.ts";
import {
  bearer,
  callId,
  callName,
  count,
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

type Carry = { reasoning: JsonObject[]; phase?: string };
type Part = { text?: string; refusal?: string };

interface Item {
  type: string;
  id?: string;
  call_id?: string;
  name?: string;
  arguments?: string;
  content?: Part[];
  summary?: Part[];
  encrypted_content?: string | null;
  phase?: string | null;
}

interface Response {
  status?: string;
  error?: unknown;
  output?: Item[];
  incomplete_details?: { reason?: string } | null;
  usage?: {
    input_tokens?: number;
    output_tokens?: number;
    input_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number };
  } | null;
}

interface Payload extends Response {
  type?: string;
  delta?: string;
  item?: Item;
  response?: Response;
}

const LEAST_OUTPUT_TOKENS = 16;
const ENDINGS = ["response.completed", "response.incomplete", "response.failed"];

/** Nothing is stored at the provider: the journal holds the conversation, and reasoning travels encrypted. */
export function openAiResponses(target: WireTarget): Wire {
  const { provider, model } = target;
  const serialise = oncePerMessage((message) => toJson(itemsOf(target, message)).slice(1, -1));
  return {
    url: urlOf(provider, "/responses"),
    headers: bearer(provider),
    framing: "events",
    head(system, tools) {
      const offered = tools.map((tool) => ({ type: "function", ...functionOf(tool), strict: false }));
      const instructions = isBlank(system) ? undefined : system;
      return openList({ model, stream: true, instructions, tools: tools.length ? offered : undefined }, "input");
    },
    history: (messages) => alternating(messages).map(serialise).join(","),
    settings: (options) => ({
      store: false,
      include: isOpenAiReasoner(model) || options.reasoning_effort ? ["reasoning.encrypted_content"] : undefined,
      reasoning: options.reasoning_effort && { effort: options.reasoning_effort },
      max_output_tokens: options.max_tokens && Math.max(LEAST_OUTPUT_TOKENS, options.max_tokens),
      ...openAiSampling(model, options),
    }),
    reader,
  };
}

function itemsOf(target: WireTarget, message: Message): Fields[] {
  if (message.role === "user") return [{ role: "user", content: message.text }];
  if (message.role === "tool") {
    const call_id = callId(message.callId);
    return [{ type: "function_call_output", call_id, output: resultText(message.text) }];
  }
  const carry = unseal<Carry>(target, message.carry);
  return [
    ...(carry?.reasoning ?? []),
    ...(isBlank(message.text) ? [] : [{ role: "assistant", content: message.text, phase: carry?.phase }]),
    ...message.calls.map((call) => ({
      type: "function_call",
      call_id: callId(call.id),
      name: callName(call.name),
      arguments: toJson(call.arguments),
    })),
  ];
}

/** Deltas give the words as they come. Calls and reasoning are taken from finished items. */
function reader(draft: Draft): (payload: Payload) => void {
  const finished: Item[] = [];
  return (payload) => {
    const { type, delta } = payload;
    if (type === "response.output_text.delta" || type === "response.refusal.delta") draft.add("text", delta);
    else if (type?.startsWith("response.reasoning") && delta) draft.add("reasoning", delta);
    else if (typeof delta === "string") draft.size += delta.length;
    else if (payload.item) {
      draft.size += PART_SIZE + (payload.item.encrypted_content?.length ?? 0);
      if (type === "response.output_item.done") finished.push(payload.item);
    } else if (type === "error" || payload.error) draft.failure = streamFailure(payload);
    else if (payload.response && ENDINGS.includes(String(type))) end(draft, payload.response, finished);
    else if (payload.output) end(draft, payload, finished);
  };
}

function end(draft: Draft, response: Response, finished: Item[]): void {
  if (response.error || (response.status && !["completed", "incomplete"].includes(response.status))) {
    draft.failure = streamFailure(response.error ? response : `The response is ${response.status}.`);
    return;
  }
  const items = response.output?.length ? response.output : finished;
  const words = items.flatMap((item) => (item.type === "message" ? (item.content ?? []) : []));
  const thoughts = items.filter(({ type }) => type === "reasoning");
  if (!draft.text) for (const part of words) draft.add("text", part.text ?? part.refusal);
  if (!draft.reasoning)
    for (const part of thoughts.flatMap((item) => item.summary ?? [])) draft.add("reasoning", part.text);
  for (const item of items) {
    if (item.type === "function_call") draft.addArguments(draft.startCall(item.call_id, item.name), item.arguments);
  }

  const reasoning = thoughts.flatMap(({ type, id = "", summary = [], encrypted_content }) =>
    encrypted_content ? [{ type, id, summary, encrypted_content }] : [],
  );
  const phase = items.findLast((item) => item.phase)?.phase;
  if (reasoning.length || phase) draft.carry = { reasoning, ...(phase && { phase }) };

  if (words.some((part) => part.refusal) || response.incomplete_details?.reason === "content_filter") {
    draft.cut = "refusal";
  } else if (response.status === "incomplete") draft.cut = "length";
  const { usage } = response;
  draft.tokens = {
    input: count(usage?.input_tokens),
    cached: count(usage?.input_tokens_details?.cached_tokens),
    cacheWrite: count(usage?.input_tokens_details?.cache_write_tokens),
    output: count(usage?.output_tokens),
  };
  draft.close();
}
