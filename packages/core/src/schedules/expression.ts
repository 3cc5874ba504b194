import { CronExpressionParser, type CronFieldCollection } from "cron-parser";
import cronstrue from "cronstrue";
import { invalid } from "../errors.ts";
import { nextMatch } from "./calendar.ts";

const FIELDS = [
  { name: "second", takes: "0-59", span: 60 },
  { name: "minute", takes: "0-59", span: 60 },
  { name: "hour", takes: "0-23", span: 24 },
  { name: "day of month", takes: "1-31 or L", span: 31 },
  { name: "month", takes: "1-12 or JAN-DEC", span: 12 },
  { name: "weekday", takes: "0-7 or SUN-SAT", span: 7 },
];
const NICKNAMES = new Map([
  ["@hourly", "0 * * * *"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@weekly", "0 0 * * 0"],
  ["@monthly", "0 0 1 * *"],
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
]);
const LONG_NAMES =
  /\b(JANUARY|FEBRUARY|MARCH|APRIL|JUNE|JULY|AUGUST|SEPT(EMBER)?|OCTOBER|NOVEMBER|DECEMBER|(SUN|MON|TUES|WEDNES|THURS|FRI|SATUR)DAY|TUES|THURS?)\b/g;
const MAX_CACHED = 2000;

/** A cron expression. It knows only wall-clock times, written as if they were UTC; `slots.ts` adds the zones. */
export interface Expression {
  /** The first match after `wall`. */
  next(wall: number): number;
  /** Whether it names no particular hours, and so keeps running through an hour that occurs twice. */
  everyHour: boolean;
  describe(): string;
}

const cache = new Map<string, Expression>();

/** Throws an `ApiError` that names the field at fault. */
export function expressionOf(schedule: string): Expression {
  const known = cache.get(schedule);
  if (known) return known;
  const fields = fieldsOf(schedule);
  const parsed = parse(fields);
  let words: string | undefined;
  const expression: Expression = {
    next: (wall) => nextMatch(parsed, wall) as number,
    everyHour: parsed.hour.values.length === 24,
    describe: () => (words ??= inWords(fields)),
  };
  if (cache.size >= MAX_CACHED) cache.clear();
  cache.set(schedule, expression);
  return expression;
}

/** Always six, seconds first, in one spelling. */
function fieldsOf(schedule: string): string[] {
  const text = schedule.trim().replace(/^(["'`])(.*)\1$/s, "$2");
  const nickname = NICKNAMES.get(text.toLowerCase());
  if (!nickname && text.startsWith("@")) {
    throw invalid(`schedule: "${text}" is none of ${[...NICKNAMES.keys()].join(", ")}`);
  }
  const fields = (nickname ?? text)
    .toUpperCase()
    .replace(/\s*([,/]|\p{Pd})\s*/gu, (_, mark) => (/[,/]/.test(mark) ? mark : "-"))
    .replace(LONG_NAMES, (name) => name.slice(0, 3))
    .split(/\s+/)
    .filter(Boolean);
  if (fields.length !== 5 && fields.length !== 6) {
    throw invalid(
      `schedule: expected five fields (minute, hour, day of month, month, weekday) as in "0 9 * * MON-FRI", or six with seconds first, but found ${fields.length}`,
    );
  }
  const hint = fields.length === 6 ? " With six fields, the first is the second; there is no field for the year." : "";
  const six = fields.length === 6 ? fields : ["0", ...fields];
  return six.map((field, index) => tidyField(field, index, hint));
}

/** Checks one field by itself. cron-parser refuses a list whose items overlap, such as 0,7, so those are merged. */
function tidyField(field: string, index: number, hint: string): string {
  const { name, takes, span } = FIELDS[index] as (typeof FIELDS)[number];
  const refuse = (why: string): Error => invalid(`schedule: the ${name} field is "${field}", but ${why}.${hint}`);
  const wrong = refuse(`it takes ${takes}, with *, lists, rising ranges and /step`);
  const isDay = name === "day of month" || name === "weekday";
  if (field === "?" && isDay) return "*";
  // H would pick other times in every process.
  if (/\?|\bH/.test(field)) throw wrong;
  if ([...field.matchAll(/\/(\d+)/g)].some(([, step]) => Number(step) > span)) {
    throw refuse(`a step cannot be above ${span} there`);
  }
  const values = [...new Set(field.split(","))].flatMap((item) => {
    const found = item && valuesOf(item, index);
    if (!found) throw wrong;
    // Sunday is both 0 and 7.
    return found.map((value) => (name === "weekday" && value === 7 ? 0 : value));
  });
  if (valuesOf(field, index)) return field;
  if (field.includes("#")) throw refuse("# cannot be part of a list");
  return [...new Set(values)].join(",");
}

function valuesOf(field: string, index: number): readonly (number | string)[] | undefined {
  // A single value is far quicker to parse than *.
  const parsed = tryParse(FIELDS.map((_, at) => (at === index ? field : "1")));
  if (!parsed) return undefined;
  const { second, minute, hour, dayOfMonth, month, dayOfWeek } = parsed;
  return [second, minute, hour, dayOfMonth, month, dayOfWeek][index]?.values;
}

function tryParse(fields: string[]): CronFieldCollection | undefined {
  try {
    return CronExpressionParser.parse(fields.join(" "), { tz: "UTC" }).fields;
  } catch {
    return undefined;
  }
}

function parse(fields: string[]): CronFieldCollection {
  const parsed = tryParse(fields);
  if (parsed && nextMatch(parsed, 0) !== undefined) return parsed;
  throw invalid(
    `schedule: no such date exists, so it would never run. Check the day of month (${fields[3]}) against the month (${fields[4]}).`,
  );
}

function inWords(fields: string[]): string {
  const text = (fields[0] === "0" ? fields.slice(1) : fields).join(" ");
  return cronstrue.toString(text, { use24HourTimeFormat: true, throwExceptionOnParseError: false });
}
