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

/** One typed line, or nothing after Ctrl-D or an abort. */
export function ask(prompt: string, { signal, hidden, history }: AskOptions = {}): Promise<string | undefined> {
  status();
  if (hidden) process.stderr.write(prompt);
  const output = hidden ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
  const reader = createInterface({ input: process.stdin, output, terminal: true, prompt, signal, history });
  asking = reader;
  return new Promise((resolve) => {
    let answer: string | undefined;
    reader.once("line", (line) => {
      answer = line;
      reader.close();
    });
    reader.once("close", () => {
      asking = undefined;
      if (hidden || answer === undefined) process.stderr.write("\n");
      resolve(answer);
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
