import { clearScreenDown, createInterface, cursorTo, type Interface, moveCursor } from "node:readline";
import { Writable } from "node:stream";
import { globals } from "../globals.ts";
import { note, status } from "./output.ts";

export const canAsk = (): boolean => globals.input && process.stdin.isTTY && process.stderr.isTTY;

interface AskOptions {
  signal?: AbortSignal;
  hidden?: boolean;
  history?: string[];
}

/** Lines that follow each other this closely were pasted together. */
const PASTE_MS = 30;

let asking: Interface | undefined;

/** Prints above the line that is being typed. */
export function interject(text: string): void {
  const rows = asking?.getCursorPos().rows ?? 0;
  if (asking) {
    moveCursor(process.stderr, 0, -rows);
    cursorTo(process.stderr, 0);
    clearScreenDown(process.stderr);
  }
  // To redraw the line, readline first moves up by as many rows as it took.
  note(`${text}\n${"\n".repeat(rows)}`);
  asking?.prompt(true);
}

/** One typed line or several pasted ones, or nothing after Ctrl-D or an abort. */
export function ask(prompt: string, { signal, hidden, history }: AskOptions = {}): Promise<string | undefined> {
  status();
  const output = hidden ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
  const reader = createInterface({ input: process.stdin, output, terminal: true, prompt, signal, history });
  asking = reader;
  // Only now has the terminal stopped echoing.
  if (hidden) process.stderr.write(prompt);
  return new Promise((resolve) => {
    const lines: string[] = [];
    let settling: NodeJS.Timeout | undefined;
    reader.on("line", (line) => {
      lines.push(line);
      clearTimeout(settling);
      settling = setTimeout(() => reader.close(), PASTE_MS);
    });
    reader.once("close", () => {
      asking = undefined;
      if (hidden || lines.length === 0 || reader.line) process.stderr.write("\n");
      if (lines.length > 0 && reader.line) lines.push(reader.line);
      resolve(lines.length > 0 ? lines.join("\n") : undefined);
    });
    // The terminal is in raw mode, in which it sends no signal itself.
    reader.once("SIGINT", () => process.kill(process.pid, "SIGINT"));
    reader.prompt();
  });
}

/** Asks until the reply is one of the words or its first letter. */
export async function choose<Word extends string>(
  question: string,
  words: readonly Word[],
  signal?: AbortSignal,
): Promise<Word | undefined> {
  for (;;) {
    const reply = (await ask(`${question} [${words.join("/")}] `, { signal }))?.trim().toLowerCase();
    const word = words.find((each) => each === reply || each[0] === reply);
    if (word || reply === undefined) return word;
  }
}
