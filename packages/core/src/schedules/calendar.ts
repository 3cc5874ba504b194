// cron-parser's own search makes a zoned date for every day that it passes, which takes seconds for a rare date.
import type { CronFieldCollection } from "cron-parser";

/** The calendar repeats after this many. */
const CYCLE_YEARS = 400;
const DAY_MS = 86_400_000;
const SUNDAY = 0;
const FRIDAY = 5;
const SATURDAY = 6;

type Values = readonly (number | string)[];

/** The first whole second after `wall` that the fields match, in UTC. Undefined if there is no such date. */
export function nextMatch(fields: CronFieldCollection, wall: number): number | undefined {
  const from = (Math.floor(wall / 1000) + 1) * 1000;
  const firstYear = new Date(from).getUTCFullYear();
  for (let year = firstYear; year <= firstYear + CYCLE_YEARS; year++) {
    for (const month of fields.month.values) {
      const start = Date.UTC(year, month - 1);
      const length = (Date.UTC(year, month) - start) / DAY_MS;
      const firstWeekday = new Date(start).getUTCDay();
      for (let day = Math.max(0, Math.floor((from - start) / DAY_MS)) + 1; day <= length; day++) {
        if (!matchesDay(fields, day, (firstWeekday + day - 1) % 7, length - day)) continue;
        const midnight = start + (day - 1) * DAY_MS;
        const second = firstSecond(fields, (from - midnight) / 1000);
        if (second !== undefined) return midnight + second * 1000;
      }
    }
  }
  return undefined;
}

/** With both day fields restricted, either one matches. */
function matchesDay(fields: CronFieldCollection, day: number, weekday: number, daysLeft: number): boolean {
  const { dayOfMonth, dayOfWeek } = fields;
  const dates: Values = dayOfMonth.values;
  const byDate =
    !dayOfMonth.isWildcard &&
    (dates.includes(day) ||
      (daysLeft === 0 && dates.includes("L")) ||
      (isLastWorkday(weekday, daysLeft) && dates.includes("LW")));
  if (dayOfWeek.isWildcard) return byDate || dayOfMonth.isWildcard;
  const isNth = dayOfWeek.nthDay === 0 || dayOfWeek.nthDay === Math.ceil(day / 7);
  const weekdays: Values = dayOfWeek.values;
  return (
    byDate ||
    weekdays.some((value) =>
      typeof value === "number"
        ? isNth && value % 7 === weekday
        : daysLeft < 7 && Number.parseInt(value, 10) % 7 === weekday,
    )
  );
}

const isLastWorkday = (weekday: number, daysLeft: number): boolean =>
  weekday === FRIDAY ? daysLeft <= 2 : daysLeft === 0 && weekday !== SATURDAY && weekday !== SUNDAY;

/** In seconds since midnight, and no earlier than `from`. */
function firstSecond({ hour, minute, second }: CronFieldCollection, from: number): number | undefined {
  for (const hours of hour.values) {
    if ((hours + 1) * 3600 <= from) continue;
    for (const minutes of minute.values) {
      const start = hours * 3600 + minutes * 60;
      const seconds = start + 60 > from ? second.values.find((each) => start + each >= from) : undefined;
      if (seconds !== undefined) return start + seconds;
    }
  }
  return undefined;
}
