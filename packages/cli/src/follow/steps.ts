import type { TaskEvent } from "@taskherd/contract/tasks";
import type { Entry, EntryData } from "@taskherd/engine/journal";
import { columns, note, paint, status } from "../terminal/output.ts";
import { duration, oneLine, relative, toJson } from "../terminal/text.ts";

type Live =
  | { type: "model.delta"; data: { text: string } }
  | { type: "tool.started"; data: { name: string } }
  | { type: "tool.progress"; data: { data: unknown } };

const brief = (text: string): string => oneLine(text, Math.max(columns() - 6, 60));
const dim = (text: string): string => paint("dim", brief(text));
const warning = (text: string): string => `${paint("yellow", "!")} ${brief(text)}`;

function replyLines({ text, calls, aside }: EntryData["model.replied"]): string[] {
  // A reply with no call is the result, which goes to stdout.
  if (aside || calls.length === 0) return [];
  const asked = calls.map((call) => `${paint("cyan", "→")} ${brief(`${call.name} ${toJson(call.arguments)}`)}`);
  return text.trim() ? [brief(text), ...asked] : asked;
}

/** What a person is told of a stored event. */
function stepLines(event: TaskEvent): string[] {
  const { type, data } = event as unknown as Entry;
  switch (type) {
    case "model.replied":
      return replyLines(data);
    case "tool.finished": {
      const mark = data.is_error ? paint("red", "✗") : paint("green", "✓");
      return [`${mark} ${dim(`${data.name} (${duration(data.ms)}) ${data.text}`)}`];
    }
    case "model.retried":
      return [warning(`Trying ${data.model} again: ${data.error.message}`)];
    case "loop.warned":
      return [warning(`Warned of a loop: ${data.reason}`)];
    case "output.rejected":
      return [warning(`The output was sent back: ${data.problem}`)];
    case "node.failed":
      return [warning(`${data.node} failed: ${data.error}`)];
    case "task.recovered":
      return [warning(`Recovered, since ${data.reason}`)];
    case "task.waiting":
      return [dim(`Waiting for ${data.waiting_on.detail} ${relative(data.waiting_on.until ?? null)}`)];
    case "task.steered":
      return [dim(`Told: ${data.message}`)];
    case "context.compacted":
      return [dim("Summed up the earlier steps, to make room")];
    default:
      return [];
  }
}

/** Prints each step on stderr and, on a terminal, what is under way. */
export function stepPrinter(): (event: TaskEvent) => void {
  let streamed = "";
  return (event) => {
    const { type, data } = event as unknown as Live;
    streamed = type === "model.delta" ? (streamed + data.text).slice(8 - columns()) : "";
    for (const line of stepLines(event)) note(line);
    if (type === "model.delta") status(dim(`… ${streamed}`));
    else if (type === "tool.started") status(dim(`… ${data.name}`));
    else if (type === "tool.progress")
      status(dim(`… ${typeof data.data === "string" ? data.data : toJson(data.data ?? null)}`));
    else if (/^(task\.(started|continued)|tool\.finished)$/.test(type)) status(dim("… working"));
  };
}
