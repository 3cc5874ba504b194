import { styleText } from "node:util";
import { globals } from "../globals.ts";
import { toJson } from "./text.ts";

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

export const canAnimate = (stream: NodeJS.WriteStream): boolean => stream.isTTY && process.env.TERM !== "dumb";

export const hasColor = (stream: NodeJS.WriteStream): boolean =>
  globals.color && !process.env.NO_COLOR && canAnimate(stream);

export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stderr): string {
  return hasColor(stream) ? styleText(style, text, { validateStream: false }) : text;
}

const CLEAR_LINE = "\r\x1b[2K";
let hasStatus = false;

export const columns = (): number => process.stderr.columns || 80;

/** A last line that the next output replaces. It must fit the terminal's width, and shows nowhere else. */
export function status(text = ""): void {
  if (!canAnimate(process.stderr) || !(hasStatus || text)) return;
  // With wrapping off, so that wide characters cannot push it onto a second line.
  process.stderr.write(`${CLEAR_LINE}${text && `\x1b[?7l${text}\x1b[?7h`}`);
  hasStatus = text !== "";
}

/** A result. Whatever came from the server must have been made inert. */
export function print(text: string, stream: NodeJS.WriteStream = process.stdout): void {
  status();
  stream.write(text.endsWith("\n") ? text : `${text}\n`);
}

/** Progress, a hint or an error. */
export const note = (text: string): void => print(text, process.stderr);

export const printJson = (value: unknown, stream?: NodeJS.WriteStream): void => print(toJson(value), stream);

/** Resolves once a slow reader of stdout has caught up. */
export const drained = (): Promise<unknown> => new Promise((resolve) => process.stdout.write("", resolve));
