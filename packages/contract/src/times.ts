import { z } from "zod";
import { timestamp } from "./common.ts";

const SPELLED_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:[\d.]+)? ?(?:Z|UTC|([-+ ])(\d\d)(?::?(\d\d))?)$/;

/** Seconds may be left out, a space may stand for the T, and a query turns a bare + into a space. */
function inUtc(text: string): string {
  const [, day, minute, seconds = ":00", sign, hours, minutes = "00"] =
    SPELLED_TIME.exec(text.trim().toUpperCase()) ?? [];
  const time = `${day}T${minute}${seconds}${sign ? `${sign.trim() || "+"}${hours}:${minutes}` : "Z"}`;
  if (!timestamp.safeParse(time).success) return text;
  return sign ? new Date(time).toISOString() : time;
}

/** A time in a request. It needs an offset, and is kept in UTC. */
export const givenTime = z.string().overwrite(inUtc).check(timestamp);

/** A bound of a search, where a date alone means its midnight in UTC. */
export const givenDayOrTime = z
  .string()
  .overwrite((text) => inUtc(text.includes(":") ? text : `${text.trim()}T00:00Z`))
  .check(timestamp);
