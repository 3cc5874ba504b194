import { isJsonObject, type Json, type JsonObject } from "@taskherd/contract/json";
import type { ModelFailure } from "@taskherd/engine/model";

export type ResponseHeaders = Record<string, string | string[] | undefined>;

const MESSAGE_CHARACTERS = 1000;
const OUT_OF_QUOTA =
  /insufficient[_ ](quota|balance|credits)|credit balance is too low|billing_(error|hard_limit|not_active)|exceeded_current_quota/i;
const BAD_GENERATION =
  /tool_use_failed|output_parse_failed|error parsing tool call|failed to (parse|call) a? ?(tool|function)/i;
const OVERFLOW =
  /context[_ ](length|window|size|limit)|(prompt|input) is too long|prompt too long|maximum (prompt|model) length|input token count|request[_ ]too[_ ]large|reduce the length of the messages|exceeded model token limit/i;
const WINDOW_FIGURE =
  /(?:maximum (?:context|prompt|model) length(?: is| of)?|context (?:size|length|window)(?: is| of)?(?: only)?|tokens allowed|\blimit|>) \(?(\d+)/i;
const PROMPT_FIGURES = [
  /(\d+) (?:in (?:the|your) (?:messages|prompt)|input tokens|of text input)/i,
  /(?:too long:|context limit:|resulted in|requested(?: about)?|request contains|token count|request|prompt contains) \(?(\d+)/i,
];

/** What the errors that arrive inside a 200 stream would have had as a status. */
const STATUS_BY_NAME: Record<string, number> = {
  invalid_request_error: 400,
  invalid_prompt: 400,
  context_length_exceeded: 400,
  authentication_error: 401,
  permission_error: 403,
  not_found_error: 404,
  rate_limit_error: 429,
  rate_limit_exceeded: 429,
};

/** The failure that a response other than 2xx stands for. */
export function httpFailure(status: number, headers: ResponseHeaders, body: string): ModelFailure {
  const error = errorIn(parseOrText(body));
  const failure = classify(status, error);
  const hint = headers.location ? ` It redirects to ${headers.location}: correct the base URL.` : "";
  const wait = retryAfterMs(headers);
  return {
    ...failure,
    message: `HTTP ${status}: ${failure.message}${hint}`,
    ...(wait !== undefined && { retry_after_ms: wait }),
  };
}

/** The failure that an error inside a 200 response stands for. */
export function streamFailure(payload: unknown): ModelFailure {
  const error = errorIn(payload as Json);
  const stated = [error.status_code, error.code].map(Number).find((code) => code >= 400 && code < 600);
  return classify(stated ?? STATUS_BY_NAME[String(error.code)] ?? STATUS_BY_NAME[String(error.type)] ?? 500, error);
}

/** Makes a provider's words fit to store and show: they may echo the key, and be of any length. */
export function publishable(text: string, key: string | undefined): string {
  const masked = key ? withoutKey(text, key) : text;
  const clean = masked.replaceAll("\0", "\uFFFD");
  return clean.length > MESSAGE_CHARACTERS ? `${clean.slice(0, MESSAGE_CHARACTERS)}…` : clean;
}

/** Local servers are given keys such as "x", which must not be found inside other words. */
function withoutKey(text: string, key: string): string {
  return text.replaceAll(/^\w{1,7}$/.test(key) ? new RegExp(`\\b${key}\\b`, "g") : key, "[API key]");
}

function parseOrText(body: string): Json {
  try {
    return JSON.parse(body);
  } catch {
    return body.trim();
  }
}

function errorIn(payload: Json | undefined): JsonObject {
  const envelope = Array.isArray(payload) ? payload[0] : payload;
  if (!isJsonObject(envelope)) return { message: typeof envelope === "string" ? envelope : "" };
  if (isJsonObject(envelope.error)) return envelope.error;
  return { message: envelope.error ?? envelope.detail ?? envelope, ...envelope };
}

function describe(error: JsonObject): string {
  // A router such as OpenRouter keeps the upstream provider's own words under metadata.
  const upstream = isJsonObject(error.metadata) ? error.metadata.raw : undefined;
  const parts = [error.message || error.type || error.code, upstream].filter(Boolean);
  return parts.map((part) => (typeof part === "string" ? part : JSON.stringify(part))).join(": ") || "no reason given";
}

function classify(status: number, error: JsonObject): ModelFailure {
  const message = describe(error);
  const evidence = `${error.type} ${error.code} ${message}`;
  if (BAD_GENERATION.test(evidence)) return { kind: "transient", message };
  if (status === 402 || OUT_OF_QUOTA.test(evidence)) return { kind: "fatal", message };
  // A request larger than a whole minute's token allowance also gets a 429, and waiting never helps it.
  if (status === 429 && !/request too large/i.test(message)) return { kind: "rate_limit", message };
  if (status === 413 || (OVERFLOW.test(evidence) && !/max_(completion_)?tokens['`]? is too large/.test(message))) {
    return overflow(error, message);
  }
  return { kind: status >= 500 || [408, 409, 425, 498, 499].includes(status) ? "transient" : "fatal", message };
}

function overflow(error: JsonObject, message: string): ModelFailure {
  const prompt = Number(error.n_prompt_tokens ?? PROMPT_FIGURES.map((form) => form.exec(message)?.[1]).find(Boolean));
  const window = Number(error.n_ctx ?? WINDOW_FIGURE.exec(message)?.[1]);
  return {
    kind: "overflow",
    message,
    ...(prompt > 0 && { prompt_tokens: prompt }),
    ...(window > 0 && { context_window: window }),
  };
}

function retryAfterMs(headers: ResponseHeaders): number | undefined {
  const first = (name: string): string => [headers[name]].flat()[0]?.trim() ?? "";
  const number = (text: string): number => (text ? Number(text) : Number.NaN);
  const after = first("retry-after");
  // A date is counted from the provider's clock where it shows it, since ours may differ.
  const untilDate = Date.parse(after) - (Date.parse(first("date")) || Date.now());
  const wait = [number(first("retry-after-ms")), number(after) * 1000, untilDate].find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, Math.ceil(wait));
}
