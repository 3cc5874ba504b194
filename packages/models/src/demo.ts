import { randomBytes } from "node:crypto";
import type { JsonObject } from "@taskherd/contract/json";
import type { Message, ModelReply, ToolDefinition } from "@taskherd/engine/model";
import type { DeltaListener } from "./draft.ts";

const NOTICE =
  "This is demo:tour, a fixed script and not a model, so it cannot act on what you asked. To connect a model, set " +
  "OPENAI_API_KEY or ANTHROPIC_API_KEY (or OPENAI_BASE_URL and TASKHERD_MODEL for a local server) and start " +
  "taskherd again, or add a provider in the dashboard's settings.";
const NOTE = `# A note from the taskherd tour\n\n${NOTICE}\n\nYou can delete this file.\n`;
const FOLDER = "taskherd-tour";
const QUESTION =
  "This is the demo script. The task is paused until you answer, even across a restart. " +
  "What would you like your first agent to do?";

interface Stop {
  tool: string;
  says: string;
  /** Undefined skips the stop. `note` is the file that the tour wrote. */
  arguments(note: string | undefined): JsonObject | undefined;
  did(result: string, note: string | undefined): string;
}

const STOPS: Stop[] = [
  {
    tool: "write_file",
    says: "First I will write a note in your workspace.",
    // A random name, so that no file of the user's is overwritten.
    arguments: () => ({ path: `${FOLDER}/note-${randomBytes(6).toString("hex")}.md`, content: NOTE }),
    did: (_, note) => `Wrote ${note} in your workspace.`,
  },
  {
    tool: "list_files",
    says: "Now I will list the files.",
    arguments: (note) => ({ path: note ? FOLDER : "." }),
    did: () => "Listed the files there.",
  },
  {
    tool: "read_file",
    says: "Next I will read the note back.",
    arguments: (note) => (note ? { path: note } : undefined),
    did: () => "Read the note back.",
  },
  {
    tool: "ask_user",
    says: "An agent can stop and ask you something.",
    arguments: () => ({ question: QUESTION }),
    did: (result) => `Asked you a question and got back: ${result.slice(0, 500)}`,
  },
];

/** The next reply of `demo:tour`: each offered tool of the tour once in a conversation, then a report. */
export function tour(
  messages: readonly Message[],
  tools: readonly ToolDefinition[],
  onDelta: DeltaListener | undefined,
): ModelReply {
  const { text, calls } = nextStop(messages, tools) ?? { text: report(messages), calls: [] };
  onDelta?.("text", text);
  return { text, calls, usage: { input_tokens: 0, cached_tokens: 0, output_tokens: 0, cost_usd: 0 } };
}

const resultOf = (messages: readonly Message[], tool: string) =>
  messages.filter((message) => message.role === "tool").find(({ name }) => name === tool);

function noteIn(messages: readonly Message[]): string | undefined {
  if (resultOf(messages, "write_file")?.isError !== false) return undefined;
  const calls = messages.flatMap((message) => (message.role === "assistant" ? message.calls : []));
  return calls.find(({ name }) => name === "write_file")?.arguments.path?.toString();
}

function nextStop(
  messages: readonly Message[],
  tools: readonly ToolDefinition[],
): Pick<ModelReply, "text" | "calls"> | undefined {
  // A chat's history may keep only the words of earlier turns.
  if (messages.some(isReport)) return undefined;
  for (const stop of STOPS) {
    if (!tools.some(({ name }) => name === stop.tool) || resultOf(messages, stop.tool)) continue;
    const args = stop.arguments(noteIn(messages));
    if (args) return { text: stop.says, calls: [{ id: `tour_${stop.tool}`, name: stop.tool, arguments: args }] };
  }
  return undefined;
}

const isReport = (message: Message): boolean => message.role === "assistant" && message.text.endsWith(NOTICE);

function report(messages: readonly Message[]): string {
  if (messages.some(isReport)) return NOTICE;
  const lines = STOPS.flatMap(({ tool, did }) => {
    const result = resultOf(messages, tool);
    if (!result) return [];
    return `- ${result.isError ? `${tool} failed: ${result.text.slice(0, 500)}` : did(result.text, noteIn(messages))}`;
  });
  return lines.length ? `The tour made real tool calls:\n\n${lines.join("\n")}\n\n${NOTICE}` : NOTICE;
}
