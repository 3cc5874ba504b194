import { IANAZone } from "luxon";
import { type Expression, expressionOf } from "./expression.ts";

/** No zone has changed its clocks by more than this, or twice within three days. */
const DAY_MS = 86_400_000;
const MAX_CACHED = 10_000;

/** A zone's offsets around some moment. With no change of clocks near it, they are equal. */
interface Change {
  before: number;
  after: number;
  at: number;
}

/**
 * The first slot strictly after `time`. A local time that the clocks skip is moved on by the length of the gap, and
 * one that occurs twice counts once, unless the schedule runs in every hour. It depends on nothing but its arguments,
 * so it is the same whenever and wherever it is asked.
 */
export function nextSlot(schedule: string, zone: string, time: number): number {
  const expression = expressionOf(schedule);
  for (;;) {
    const slot = nextNear(expression, changeNear(zone, time), time);
    if (slot <= time + DAY_MS) return slot;
    // That far ahead the offset may be another, so ask again from closer by.
    time = Math.max(time + DAY_MS, slot - 2 * DAY_MS);
  }
}

export function nextSlots(schedule: string, zone: string, time: number, count: number): number[] {
  return Array.from({ length: count }, () => (time = nextSlot(schedule, zone, time)));
}

/** From the slot `first` on: the newest `limit` slots that are not after `now`, oldest first, and the one after them. */
export function dueSlots(
  { schedule, zone }: { schedule: string; zone: string },
  { first, now, limit }: { first: number; now: number; limit: number },
): { due: number[]; next: number } {
  // Halves its way to a start that leaves enough slots but not too many, so that a long outage costs little more.
  let [tooEarly, tooLate] = [first, now];
  for (let start = first; ; start = Math.floor((tooEarly + tooLate) / 2)) {
    const due: number[] = [];
    let next = start === first ? first : nextSlot(schedule, zone, start);
    for (; next <= now && due.length <= 2 * limit; next = nextSlot(schedule, zone, next)) due.push(next);
    if (next <= now) tooEarly = start;
    else if (start === first || due.length >= limit) return { due: due.slice(-limit), next };
    else tooLate = start;
  }
}

function nextNear({ next, everyHour }: Expression, { before, after, at }: Change, time: number): number {
  const byOldClocks = next(time + before) - before;
  if (before === after) return byOldClocks;
  const gap = Math.max(0, after - before);
  const repeat = everyHour ? 0 : Math.max(0, before - after);
  const byNewClocks = next(Math.max(time, at + repeat - 1) + after) - after;
  return byOldClocks < at + gap ? Math.min(byOldClocks, byNewClocks) : byNewClocks;
}

const changes = new Map<string, Change>();

/** Holds from a day before `time` to a day after it. Asking a zone for an offset is slow, so whole days share one. */
function changeNear(name: string, time: number): Change {
  const day = Math.floor(time / DAY_MS);
  const key = `${name} ${day}`;
  const change = changes.get(key) ?? findChange(IANAZone.create(name), (day - 1) * DAY_MS, (day + 2) * DAY_MS);
  if (changes.size >= MAX_CACHED) changes.clear();
  changes.set(key, change);
  return change;
}

function findChange(zone: IANAZone, from: number, to: number): Change {
  const offsetAt = (time: number): number => Math.round(zone.offset(time) * 60_000);
  const [before, after] = [offsetAt(from), offsetAt(to)];
  while (before !== after && to - from > 1000) {
    const middle = from + Math.floor((to - from) / 2000) * 1000;
    if (offsetAt(middle) === before) from = middle;
    else to = middle;
  }
  return { before, after, at: to };
}
