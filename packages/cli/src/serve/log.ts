import { type Logger, pino } from "pino";

/** JSON lines, or readable ones on a terminal. */
export async function openLog(level: string): Promise<Logger> {
  if (!process.stdout.isTTY)
    return pino({
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    });
  const { default: pretty } = await import("pino-pretty");
  return pino(
    { level },
    pretty({ sync: true, ignore: "pid,hostname", singleLine: true, translateTime: "SYS:HH:MM:ss" }),
  );
}
