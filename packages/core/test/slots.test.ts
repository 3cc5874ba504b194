import { expressionOf } from "@taskherd/core/schedules/expression";
import { inSlices } from "@taskherd/core/schedules/in-slices";
import { dueSlots, nextSlot, nextSlots } from "@taskherd/core/schedules/slots";
import { iso, readTime } from "@taskherd/core/schedules/times";
import { CronExpressionParser } from "cron-parser";
import fc from "fast-check";
import { DateTime } from "luxon";
import { expect, test, vi } from "vitest";

const short = (time) => iso(time).replace(":00.000Z", "Z");
const runs = (schedule, zone, after, count = 2) => nextSlots(schedule, zone, Date.parse(after), count).map(short);

test.each([
  ["15 2 * * *", "Europe/Berlin", "2027-03-27T12:00Z", ["2027-03-28T01:15Z", "2027-03-29T00:15Z"]],
  ["15 2 * * *", "Europe/Berlin", "2027-03-28T01:05Z", ["2027-03-28T01:15Z", "2027-03-29T00:15Z"]],
  ["0 9 * * 0", "America/Denver", "2027-03-14T06:30Z", ["2027-03-14T15:00Z", "2027-03-21T15:00Z"]],
  ["30 2 * * *", "Europe/Vienna", "2027-10-30T12:00Z", ["2027-10-31T00:30Z", "2027-11-01T01:30Z"]],
  ["30 2 * * *", "Europe/Vienna", "2027-10-31T01:10Z", ["2027-11-01T01:30Z"]],
  ["40 1 * * *", "Australia/Lord_Howe", "2027-04-03T00:00Z", ["2027-04-03T14:40Z", "2027-04-04T15:10Z"]],
  ["15,40 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00Z", ["2027-10-02T15:40Z", "2027-10-02T15:45Z"]],
  ["30 * * * *", "Europe/Berlin", "2027-10-31T00:00Z", ["2027-10-31T00:30Z", "2027-10-31T01:30Z", "2027-10-31T02:30Z"]],
  ["30 * * * *", "Europe/Berlin", "2027-03-28T00:00Z", ["2027-03-28T00:30Z", "2027-03-28T01:30Z", "2027-03-28T02:30Z"]],
  ["0 0 1 7 *", "Europe/Berlin", "2027-01-01T00:00Z", ["2027-06-30T22:00Z", "2028-06-30T22:00Z"]],
  ["0 6 29 2 *", "UTC", "2027-01-15T00:00Z", ["2028-02-29T06:00Z", "2032-02-29T06:00Z"]],
  ["0 0 13 * FRI", "UTC", "2027-01-07T00:00Z", ["2027-01-08T00:00Z", "2027-01-13T00:00Z", "2027-01-15T00:00Z"]],
  ["0 0 30 2 MON", "UTC", "2027-01-07T00:00Z", ["2027-02-01T00:00Z"]],
  ["0 0 L * *", "UTC", "2027-02-01T00:00Z", ["2027-02-28T00:00Z", "2027-03-31T00:00Z"]],
  ["0 16 * * *", "UTC", "2027-02-10T16:00:00.100Z", ["2027-02-11T16:00Z"]],
])("%s in %s after %s", (schedule, zone, after, expected) => {
  expect(runs(schedule, zone, after, expected.length)).toEqual(expected);
});

test("no fixed-time slot of a year is skipped or doubled, wherever the scheduler restarts", () => {
  const awkward = ["Australia/Lord_Howe", "America/Santiago", "America/Havana", "Africa/Cairo", "Antarctica/Troll"];
  awkward.push("Africa/Casablanca", "Pacific/Chatham", "America/Nuuk", "America/St_Johns", "Europe/Berlin");
  const zones = fc.oneof(fc.constantFrom(...awkward), fc.constantFrom(...Intl.supportedValuesOf("timeZone")));
  const some = (values) => fc.uniqueArray(fc.constantFrom(...values), { minLength: 1, maxLength: 2 });
  const fractions = fc.array(fc.double({ min: 0, max: 1, maxExcluded: true, noNaN: true }), { minLength: 5 });
  const property = (zone, hours, minutes, restarts) => {
    // Worked out another way: day by day, by luxon's own rule for skipped times.
    const times = new Set<number>();
    for (let day = DateTime.utc(2027); day.year === 2027; day = day.plus({ days: 1 })) {
      for (const hour of hours) {
        for (const minute of minutes) {
          const local = DateTime.fromObject({ year: 2027, month: day.month, day: day.day, hour, minute }, { zone });
          const exists = local.hour === hour && local.minute === minute;
          times.add(Math.min(...(exists ? local.getPossibleOffsets() : [local]).map(Number)));
        }
      }
    }
    const slots = [...times].sort((a, b) => a - b);
    const schedule = `${minutes} ${hours} * * *`;
    const wrong = slots.slice(1).filter((slot, index) => {
      const last = slots[index];
      const restart = last + Math.floor(restarts[index % restarts.length] * (slot - last));
      const moments = [last, restart, last + 1_800_000, last + 3_600_000, slot - 600_000, slot - 1];
      return moments.some((time) => time >= last && time < slot && nextSlot(schedule, zone, time) !== slot);
    });
    expect(wrong.map(iso)).toEqual([]);
  };
  fc.assert(fc.property(zones, some([0, 1, 2, 3, 9, 23]), some([0, 15, 30, 45, 59]), fractions, property), {
    seed: 20270328,
    numRuns: 60,
  });
});

test("matches are those that cron-parser's own search finds", () => {
  const one = (choices) => fc.constantFrom(...choices.split(" "));
  const fields = fc.tuple(
    one("0 * 59 10,40"),
    one("0 * 59 */20"),
    one("0 * 23 8-18/5"),
    one("* * 1 29 L LW 15,L 1-31 */10"),
    one("* * 2 12 4,6 */5"),
    one("* * 0 7 1-5 0-6 5L 7L 1,3L 1#2 7#1 6#5"),
  );
  const property = (parts, after) => {
    const schedule = parts.join(" ");
    const expected = CronExpressionParser.parse(schedule, { tz: "UTC", currentDate: new Date(after) }).take(4);
    expect(nextSlots(schedule, "UTC", after, 4).map(iso)).toEqual(expected.map((time) => iso(time.getTime())));
  };
  const times = fc.integer({ min: Date.UTC(2020, 0), max: Date.UTC(2110, 0) });
  fc.assert(fc.property(fields, times, property), { seed: 5, numRuns: 400 });
});

test("a rare date is found without making a zoned date for each day on the way", () => {
  const steps = vi.spyOn(DateTime.prototype, "plus");
  const found = runs("0 0 * 2 1#5", "Europe/Berlin", "2027-01-01", 100);
  expect(found.slice(0, 3)).toEqual(["2044-02-28T23:00Z", "2072-02-28T23:00Z", "2112-02-28T23:00Z"]);
  expect(steps).not.toHaveBeenCalled();
  steps.mockRestore();
});

test("the newest slots of a burst that ended long ago are found without going through it", () => {
  const [first, now] = [Date.parse("2017-01-01T00:00Z"), Date.parse("2027-12-01T00:00Z")];
  const steps = vi.spyOn(expressionOf("* * * * 1 *"), "next");
  const { due, next } = dueSlots({ schedule: "* * * * 1 *", zone: "UTC" }, { first, now, limit: 100 });
  expect([due.length, iso(due[0]), iso(next)]).toEqual([100, "2027-01-31T23:58:20.000Z", "2028-01-01T00:00:00.000Z"]);
  expect(steps.mock.calls.length).toBeLessThan(10_000);
  steps.mockRestore();
});

test("other work gets a turn during a long page of schedules", async () => {
  let clock = 0;
  const now = vi.spyOn(performance, "now").mockImplementation(() => clock);
  const order = [];
  setImmediate(() => order.push("other"));
  for await (const item of inSlices([1, 2, 3])) {
    order.push(item);
    clock += 6;
  }
  now.mockRestore();
  expect(order).toEqual([1, 2, "other", 3]);
});

test("after a long outage only the newest slots are worked out", () => {
  const [first, now] = [Date.parse("2017-01-01T00:00Z"), Date.parse("2027-01-01T00:00:30Z")];
  const { due, next } = dueSlots({ schedule: "* * * * *", zone: "Europe/Berlin" }, { first, now, limit: 3 });
  expect([...due, next].map(short)).toEqual([
    "2026-12-31T23:58Z",
    "2026-12-31T23:59Z",
    "2027-01-01T00:00Z",
    "2027-01-01T00:01Z",
  ]);
});

test.each([
  [
    "0 9 * * 1-5",
    [
      "  0   9\t* *  1-5 \r\n",
      "0 9 * * MON-FRI",
      "0 9 * * mon–fri",
      "0 9 ? * Monday - Friday",
      "\uFEFF0\u00A09 * * 1-5",
    ],
  ],
  [
    "0 9 * * 1-5",
    ["00 09 * * 1,2,3,4,5", "0 0 9 * * 1-5", '"0 9 * * 1-5"', "0 9 * * 1-3, 2-5", "0 9 * * mon,tues,wed,thu,fri"],
  ],
  ["0 0 1 1 *", ["0 0 1 jan *", "0 0 1 January *", "@yearly", "@ANNUALLY"]],
  ["0 0 * * 0", ["0 0 * * 7", "0 0 * * sun", "0 0 * * 0,7", "@weekly"]],
  ["0 0 * * 0,4,5,6", ["0 0 * * 4-7", "0 0 * * THU-SUN"]],
  ["0 0 * * *", ["@daily", " @Daily ", "@midnight", "0 0 * * 0-7"]],
  ["0,15,30,45 * * * *", ["*/15 * * * *", "0/15 * * * *", "0,*/15 * * * *"]],
])("other spellings of %s", (clean, spellings) => {
  for (const spelling of spellings) {
    expect(runs(spelling, "UTC", "2027-01-01", 10), spelling).toEqual(runs(clean, "UTC", "2027-01-01", 10));
    expect(expressionOf(spelling).describe(), spelling).toMatch(/^(At|Every) /);
  }
});

test.each([
  ["60 9 * * *", 'the minute field is "60"'],
  ["*/90 * * * *", "the minute field.*step cannot be above 60"],
  ["*/0 * * * *", "the minute field"],
  ["H 9 * * *", "the minute field"],
  ["0 24 * * *", "the hour field"],
  ["0 9am * * *", "the hour field"],
  ["0 9.5 * * *", "the hour field"],
  ["0 9 0 * *", "the day of month field"],
  ["0 9 1,,2 * *", "the day of month field"],
  ["0 9 * 13 *", "the month field"],
  ["0 9 * * 8", "the weekday field"],
  ["0 9 * * FRI-MON", "the weekday field"],
  ["0 9 * * mun", "the weekday field"],
  ["0 12 * * ? *", "the month field.*the first is the second"],
  ["0 9 * * * 2027", "the weekday field.*no field for the year"],
  ["0 9 * *", "expected five fields.*found 4"],
  ["every day at nine", "expected five fields"],
  ["@reboot", "is none of @hourly"],
  ["0 6 31 11 *", "no such date exists"],
  ["0 6 30 2 *", "no such date exists"],
  ["0 6 31 4,6 *", "no such date exists"],
])("%s is refused", (schedule, message) => {
  expect(() => expressionOf(schedule)).toThrow(new RegExp(`^schedule: .*${message}`));
});

test("a time is read in the zone unless it has an offset", () => {
  const read = (text) => short(readTime("at", text, "Europe/Berlin"));
  for (const text of ["2027-07-01T09:00", " 2027-07-01 09:00:00 ", "2027-07-01t07:00z", "2027-07-01 12:30 +05:30"]) {
    expect(read(text), text).toBe("2027-07-01T07:00Z");
  }
  expect(read("2027-03-28T02:15")).toBe("2027-03-28T01:15Z");
  expect(read("2027-10-31T02:30")).toBe("2027-10-31T00:30Z");
  expect(read("2027-10-31T02:30+01:00")).toBe("2027-10-31T01:30Z");
  for (const text of ["09:00", "tomorrow", "01/02/2027", "2027-02-30T09:00"]) expect(() => read(text)).toThrow(/^at: /);
});
