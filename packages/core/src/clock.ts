import type { Core } from "./core.ts";
import { statement } from "./db/sql.ts";

const NOW = statement<{ now: string }>("now", "select taskherd_now() as now");
const MINUTE = "2030-01-31T09:00".length;

/** The database's time, in ISO 8601. */
export const databaseNow = async (core: Core): Promise<string> => (await core.run(NOW, []))[0]?.now as string;

// Formatting in a zone is slow, and tasks that start together share their minute.
let last = { key: "", text: "" };

/** A moment as the model is told it, to the minute and in the configured zone: "Thursday 2030-01-31 10:00 (Europe/Berlin, GMT+01:00)". */
export function currentTime({ config }: Core, at: string): string {
  const { timezone: timeZone } = config.settings;
  const key = at.slice(0, MINUTE) + timeZone;
  if (last.key !== key) {
    const numbers = { year: "numeric", month: "2-digit", day: "2-digit", hour: "2-digit", minute: "2-digit" } as const;
    const format = new Intl.DateTimeFormat("en", {
      ...numbers,
      weekday: "long",
      hourCycle: "h23",
      timeZone,
      timeZoneName: "longOffset",
    });
    const part = Object.fromEntries(format.formatToParts(new Date(at)).map(({ type, value }) => [type, value]));
    const text = `${part.weekday} ${part.year}-${part.month}-${part.day} ${part.hour}:${part.minute} (${timeZone}, ${part.timeZoneName})`;
    last = { key, text };
  }
  return last.text;
}
