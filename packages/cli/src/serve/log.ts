import { type Logger, pino } from "pino";
import { hasColor, print } from "../terminal/output.ts";

/** JSON lines, or readable ones on a terminal. */
export async function openLog(level: string): Promise<Logger> {
  if (process.stdout.isTTY) return readableLog(level, process.stdout);
  return pino({
    level,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
  });
}

export async function readableLog(level: string, stream: NodeJS.WriteStream): Promise<Logger> {
  const { prettyFactory } = await import("pino-pretty");
  const pretty = prettyFactory({
    colorize: hasColor(stream),
    ignore: "pid,hostname",
    singleLine: true,
    translateTime: "SYS:HH:MM:ss",
  });
  return pino({ level }, { write: (line) => print(pretty(line), stream) });
}

/** One action's forgotten promise must not cut off every other task's calls. */
export function logStrayRejections(log: Logger): void {
  process.on("unhandledRejection", (err) => log.error({ err }, "A promise was rejected, and nothing handled it"));
}
