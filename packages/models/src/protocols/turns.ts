import type { Message } from "@taskherd/engine/model";
import { isBlank } from "./protocol.ts";

const OPENING: Message = { role: "user", text: "(The conversation begins.)" };
const GO_ON: Message = { role: "user", text: "(Continue.)" };
const NOTED: Message = { role: "assistant", text: "(Noted.)", calls: [] };

/**
 * The history as strict servers want it: it starts with the user, does not end with the assistant, has no blank turn,
 * and neither side speaks twice running. Some also want the assistant to speak between a result and the user.
 */
export function alternating(messages: readonly Message[], answerResults = false): Message[] {
  const turns: Message[] = [];
  for (const message of messages) {
    if (saysNothing(message)) continue;
    const last = turns[turns.length - 1];
    if (message.role === "user" && last?.role === "user") {
      turns[turns.length - 1] = { role: "user", text: `${last.text}\n\n${message.text}` };
      continue;
    }
    if (message.role === "assistant" && !last) turns.push(OPENING);
    else if (message.role === "assistant" && last?.role === "assistant") turns.push(GO_ON);
    else if (answerResults && message.role === "user" && last?.role === "tool") turns.push(NOTED);
    turns.push(message);
  }
  if (turns.length === 0 || turns[turns.length - 1]?.role === "assistant") turns.push(GO_ON);
  return turns;
}

const saysNothing = (message: Message): boolean =>
  message.role !== "tool" && (message.role === "user" || message.calls.length === 0) && isBlank(message.text);

/** Tells a call or result in words, for servers that refuse them in a request that offers no tools. */
export function inWords(message: Message): Message {
  if (message.role === "tool") {
    return { role: "user", text: `[${message.isError ? "Error from" : "Result of"} ${message.name}]\n${message.text}` };
  }
  if (message.role === "user" || message.calls.length === 0) return message;
  const calls = message.calls.map((call) => `[Called ${call.name} with ${JSON.stringify(call.arguments)}]`);
  return { role: "assistant", text: [message.text, ...calls].join("\n").trim(), calls: [] };
}
