import type { Preview, PreviewInput } from "@taskherd/contract/schedules";
import { DateTime } from "luxon";
import { databaseNow } from "../clock.ts";
import type { Core } from "../core.ts";
import { invalid } from "../errors.ts";
import { expressionOf } from "./expression.ts";
import { nextSlots } from "./slots.ts";

/** ISO 8601 has four digits for the year. */
export const LATEST_TIME = Date.UTC(9000, 0);
const YEAR_10000 = Date.UTC(10_000, 0);

export const iso = (time: number): string => new Date(time).toISOString();

/** An ISO 8601 date or time, in `zone` unless it has an offset. Of a local time that occurs twice, the first counts. */
export function readTime(field: string, text: string, zone: string): number {
  const tidy = text
    .trim()
    .toUpperCase()
    .replace(/\s+/, "T")
    .replace(/\s+/g, "")
    .replace(/UTC$|GMT$/, "Z");
  // Without a whole date, luxon would fill in the rest from this machine's clock.
  const time = /^\d{4}-?\d\d-?\d\d/.test(tidy) ? DateTime.fromISO(tidy, { zone, setZone: true }) : undefined;
  if (!time?.isValid) throw invalid(`${field}: "${text}" is no ISO 8601 time, such as 2030-01-31T09:00`);
  return Math.min(...time.getPossibleOffsets().map((each) => each.toMillis()));
}

/** For people and models: "Thu 2030-01-31 09:00:00 (Europe/Berlin)". */
export const localTime = (time: string | number, zone: string): string =>
  `${DateTime.fromJSDate(new Date(time), { zone }).toFormat("ccc yyyy-MM-dd HH:mm:ss", { locale: "en" })} (${zone})`;

export async function previewSchedule(core: Core, input: PreviewInput): Promise<Preview> {
  const { schedule, timezone = core.config.settings.timezone, count = 5 } = input;
  const description = expressionOf(schedule).describe();
  const after = Date.parse(input.after ?? (await databaseNow(core)));
  if (after < 0 || after > LATEST_TIME) throw invalid("after: use a year from 1970 to 8999");
  const runs = nextSlots(schedule, timezone, after, count).filter((time) => time < YEAR_10000);
  return { description, timezone, runs: runs.map(iso) };
}
