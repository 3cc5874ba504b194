import { ConnectionError, InvalidName, ResponseError } from "@taskherd/contract/client";
import { StartupError } from "@taskherd/core/errors";
import { globals } from "./globals.ts";
import { note, printJson } from "./terminal/output.ts";
import { inert } from "./terminal/text.ts";

export const EXIT = {
  ok: 0,
  failed: 1,
  usage: 2,
  unreachable: 3,
  needsAnswer: 4,
  interrupted: 130,
  closedPipe: 141,
} as const;

/** The command line, or a file that it names, is wrong. Nothing has been sent. */
export class UsageError extends Error {}

export class NoServer extends Error {}

function describe(error: unknown): { exitCode: number; code: string; hint?: string } | undefined {
  if (error instanceof UsageError || error instanceof InvalidName) return { exitCode: EXIT.usage, code: "usage" };
  if (error instanceof ConnectionError || error instanceof NoServer) {
    const hint = "Run taskherd start, or set TASKHERD_URL and TASKHERD_API_KEY to use a server elsewhere.";
    return { exitCode: EXIT.unreachable, code: "unreachable", hint };
  }
  if (error instanceof ResponseError) {
    const hint = error.status === 401 ? "Set TASKHERD_API_KEY to a key of this server." : undefined;
    return { exitCode: EXIT.failed, code: error.code, hint };
  }
  const isOperators = error instanceof StartupError || (error as NodeJS.ErrnoException).syscall !== undefined;
  return isOperators ? { exitCode: EXIT.failed, code: "failed" } : undefined;
}

/** Tells of an error, with a stack only if it is a bug, and gives the exit code. */
export function report(error: unknown): number {
  const known = describe(error);
  if (!known) {
    console.error(error);
    return EXIT.failed;
  }
  const { message, details } = error as ResponseError;
  if (globals.json) printJson({ error: { code: known.code, message, details } }, process.stderr);
  else note([`taskherd: ${inert(message)}`, known.hint].filter(Boolean).join("\n"));
  return known.exitCode;
}

/** Ends the process once its output is written, whatever timer or socket an action has left behind. */
export function exit(): void {
  process.stdout.write("", () => process.stderr.write("", () => process.exit()));
}
