import { hash } from "node:crypto";
import { isJsonObject, type Json } from "@taskherd/contract/json";
import type { Provider } from "@taskherd/contract/providers";
import type { ModelOptions } from "@taskherd/contract/tasks";
import { type Message, type ToolDefinition, wireName } from "@taskherd/engine/model";
import { toJson } from "@taskherd/engine/storable";
import type { Draft } from "../draft.ts";

export type Fields = Record<string, unknown>;

export interface WireTarget {
  provider: Provider;
  model: string;
  contextWindow: number | undefined;
}

/**
 * How to talk to one model of one provider. A request's body is `head`, then `history`, then `settings`: the head
 * opens the JSON object and its list of messages, and the history fills that list.
 */
export interface Wire {
  url: string;
  headers: Record<string, string>;
  framing: "events" | "lines";
  head(system: string, tools: readonly ToolDefinition[]): string;
  history(messages: readonly Message[], toolsOffered: boolean): string;
  settings(options: ModelOptions, messages: readonly Message[]): Fields;
  /** Makes the function that takes each parsed payload of one response, streamed or whole. */
  reader(draft: Draft): (payload: never) => void;
}

/** The JSON of `fields` and then of the list `name`, left open after its first items. */
export const openList = (fields: Fields, name: string, first: Fields[] = []): string =>
  toJson({ ...fields, [name]: first }).slice(0, -2) + (first.length ? "," : "");

/** A message is sent again at every later step, so it is serialised once. */
export function oncePerMessage(serialise: (message: Message) => string): (message: Message) => string {
  const known = new WeakMap<Message, string>();
  return (message) => {
    let json = known.get(message);
    if (json === undefined) {
      json = serialise(message);
      known.set(message, json);
    }
    return json;
  };
}

const makerOf = ({ provider, model }: WireTarget): string => `${provider.protocol} ${provider.id}:${model}`;

/** Marks what must go back to a model with its maker, since any other model would refuse it. */
export const seal = (target: WireTarget, data: Json): Json => ({ by: makerOf(target), data });

export const unseal = <T>(target: WireTarget, carry: Json | undefined): T | undefined =>
  isJsonObject(carry) && carry.by === makerOf(target) ? (carry.data as T) : undefined;

/** The name of a past call. The model may have invented one that no server accepts. */
export const callName = (name: string): string =>
  wireName(name)
    .replace(/[^\w-]/g, "_")
    .slice(0, 64) || "unnamed";

/** Another provider's id may break this one's rule. Its stand-in is the same in the call and in the result. */
export const callId = (id: string, rule = /^[\w-]{1,64}$/): string =>
  rule.test(id) ? id : hash("sha256", id, "base64").replace(/\W/g, "").slice(0, 9);

export const functionOf = ({ name, description, parameters }: ToolDefinition) => ({
  name: wireName(name),
  description,
  parameters: { type: "object", properties: {}, ...parameters },
});

export const isBlank = (text: string): boolean => !/\S/.test(text);
export const resultText = (text: string): string => (isBlank(text) ? "(no output)" : text);

/** A token count as a provider reported it, made safe to add up. */
export const count = (value: unknown): number => (typeof value === "number" && value > 0 ? Math.round(value) : 0);

export const bearer = ({ api_key }: Provider): Record<string, string> =>
  api_key ? { authorization: `Bearer ${api_key}` } : {};

/** Adds `path` to a base URL, keeping its query and dropping an ending that the path repeats or replaces. */
export function urlOf({ base_url }: Provider, path: string, ending = ""): string {
  const url = new URL(base_url);
  let base = url.pathname.replace(/\/+$/, "");
  for (const extra of [path, ending]) if (extra && base.endsWith(extra)) base = base.slice(0, -extra.length);
  url.pathname = base + path;
  return url.href;
}

const OPENAI_REASONER = /^(o\d|gpt-([5-9]|\d\d\b))/;
export const isOpenAiReasoner = (model: string): boolean => OPENAI_REASONER.test(model);

/** OpenAI's reasoning models refuse these options unless reasoning is off. */
export const openAiSampling = (model: string, { temperature, top_p, reasoning_effort }: ModelOptions): Fields =>
  isOpenAiReasoner(model) && reasoning_effort !== "none" ? {} : { temperature, top_p };
