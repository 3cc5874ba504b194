import type { Message } from "../model.ts";

export const BYTES_PER_TOKEN = 4;
const FRAMING_TOKENS = 8;

export const estimateTokens = (text: string): number => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);

export function tokensOf(message: Message): number {
  let tokens = FRAMING_TOKENS + estimateTokens(message.text);
  if (message.role !== "assistant") return tokens;
  for (const call of message.calls) tokens += 2 * FRAMING_TOKENS + estimateTokens(JSON.stringify(call.arguments));
  return tokens + estimateTokens(message.reasoning ?? "");
}

const GAP = " […] ";

/** Cuts the middle out of a text, so that at most `tokens` are left. */
export function shorten(text: string, tokens: number): string {
  if (estimateTokens(text) <= tokens) return text;
  const half = Math.floor((Math.floor(tokens) * BYTES_PER_TOKEN - Buffer.byteLength(GAP)) / 2);
  if (half <= 0) return "";
  const bytes = Buffer.from(text);
  const head = bytes.toString("utf8", 0, half).replace(/\ufffd$/, "");
  const tail = bytes.toString("utf8", bytes.length - half).replace(/^\ufffd{1,3}/, "");
  return head + GAP + tail;
}

export const escapeText = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const escapeAttribute = (text: string): string => escapeText(text).replaceAll('"', "&quot;");

/** Wraps untrusted text in a tag that it cannot close. */
export function tagged(tag: string, text: string): string {
  const inert = text.includes("<") ? text.replace(new RegExp(`<(?=[\\s/]*${tag})`, "gi"), "&lt;") : text;
  return `<${tag}>\n${inert}\n</${tag}>`;
}

export const withTime = (text: string, time: string | undefined): string =>
  time ? `${text}\n\n<current_time>${time}</current_time>` : text;
