import type { Provider } from "@taskherd/contract/providers";
import { messageOf } from "@taskherd/engine/errors";
import type { ModelFailure, ModelReply } from "@taskherd/engine/model";
import { connectionsTo } from "./connections.ts";
import { tour } from "./demo.ts";
import { completeCall, type DeltaListener, Draft } from "./draft.ts";
import { ABORTED, type Endpoint, exchange } from "./exchange.ts";
import { publishable } from "./failures.ts";
import { costOf, factsOf, type ModelFacts, perModel } from "./prices.ts";
import { anthropicMessages } from "./protocols/anthropic.ts";
import { ollama } from "./protocols/ollama.ts";
import { openAiChat } from "./protocols/openai-chat.ts";
import { openAiResponses } from "./protocols/openai-responses.ts";
import { seal, type WireTarget } from "./protocols/protocol.ts";
import { bodyWriter, type Prompt } from "./request-body.ts";

export interface ModelCall extends Prompt {
  /** Pass the same object while the provider is unchanged: what is worked out for it is cached by identity. */
  provider: Provider;
  model: string;
  signal: AbortSignal;
  onDelta?: DeltaListener;
}

interface Route extends Endpoint, WireTarget {
  facts: ModelFacts;
  writeBody(prompt: Prompt): Buffer;
}

/** A reasoning model can be silent for minutes before its first word. */
const DEFAULT_IDLE_SECONDS = 600;
const BYTES_PER_TOKEN = 4;

const WIRES = {
  "openai-chat": openAiChat,
  "openai-responses": openAiResponses,
  "anthropic-messages": anthropicMessages,
  ollama,
};

/** One try at a model call. It never rejects: a failure has a `kind`, and the caller decides about retrying. */
export async function callModel(call: ModelCall): Promise<ModelReply | ModelFailure> {
  const { provider, model, signal } = call;
  let failure: ModelFailure | undefined;
  try {
    const route = await routeTo(provider, model);
    if (signal.aborted) return ABORTED;
    if (!route) return tour(call.messages, call.tools, call.onDelta);
    const body = route.writeBody(call);
    const draft = new Draft(call.onDelta);
    failure = await exchange(route, body, draft, signal);
    if (!failure) return replyOf(route, draft, body.length);
  } catch (error) {
    failure = { kind: "fatal", message: messageOf(error) };
  }
  return { ...failure, message: `${provider.id}:${model}: ${publishable(failure.message, provider.api_key)}` };
}

const routeTo = perModel(async (provider, model): Promise<Route | undefined> => {
  if (provider.protocol === "demo") return undefined;
  const facts = await factsOf(provider, model);
  const target = { provider, model, contextWindow: facts.contextWindow };
  const wire = WIRES[provider.protocol](target);
  const url = new URL(wire.url);
  return {
    ...target,
    wire,
    facts,
    writeBody: bodyWriter(wire),
    connections: await connectionsTo(url.origin),
    path: url.pathname + url.search,
    headers: Object.entries({ "content-type": "application/json", "user-agent": "taskherd", ...wire.headers }).flat(),
    idleMs: (provider.idle_timeout_seconds ?? DEFAULT_IDLE_SECONDS) * 1000,
  };
});

function replyOf(route: Route, draft: Draft, requestBytes: number): ModelReply {
  // A server that reports no usage must not slip past token and cost limits.
  const tokens =
    draft.tokens && draft.tokens.input + draft.tokens.output > 0
      ? draft.tokens
      : {
          input: Math.ceil(requestBytes / BYTES_PER_TOKEN),
          cached: 0,
          cacheWrite: 0,
          output: Math.ceil(draft.size / BYTES_PER_TOKEN),
        };
  const reply: ModelReply = {
    text: draft.text,
    calls: draft.calls.map((drafted, position) => {
      const call = completeCall(drafted, draft.cut !== undefined && position === draft.calls.length - 1);
      if (drafted.carry !== undefined) call.carry = seal(route, drafted.carry);
      return call;
    }),
    usage: {
      input_tokens: tokens.input,
      cached_tokens: tokens.cached,
      output_tokens: tokens.output,
      cost_usd: costOf(route.facts, tokens),
    },
  };
  if (draft.reasoning) reply.reasoning = draft.reasoning;
  if (draft.carry !== undefined) reply.carry = seal(route, draft.carry);
  if (draft.cut) reply.cut = draft.cut;
  return reply;
}
