import { crc32 } from "node:zlib";
import { stringify } from "safe-stable-stringify";
import type { ToolResult } from "../../journal.ts";
import type { ToolCall } from "../../model.ts";

/** What differs between two runs of one call even though nothing happened. Plain numbers stay: they may be progress. */
const VOLATILE = new RegExp(
  [
    // A value labelled as an id or a time: "id":701, pid=88, requestId: a1f, duration_ms 12
    /(?:(?<![A-Za-z])(?:p?id|P?ID|Id|[Tt]ime(?:stamp)?|ts|[Dd]uration|[Ee]lapsed|ms)|Id|ID|Ms|_at)["']?[ :=#]{1,3}["']?[A-Za-z_-]{0,32}\d[\w.:+-]*/,
    // A UUID, a long hexadecimal id, an address
    /\b(?:[\da-f]{8}-[\da-f-]{27}|(?=\d{0,63}[a-f])[\da-f]{16,64}|0x[\da-f]{6,16})\b/,
    // A time of day, a duration
    /\d\d:\d\d:\d\d(?:[.,]\d{1,9})?|\b\d{1,9}(?:\.\d{1,9})? ?(?:[nµm]?s|secs?|(?:milli)?seconds?)\b/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

/** A finished call, as loop detection remembers it. */
export interface Step {
  readonly call: ToolCall;
  readonly text: string;
  readonly failed: boolean;
  /** Worked out when first needed, since most results are new. */
  callHash?: number;
  readonly outputHash: number;
  news: News;
}

type News =
  /** A result not seen before. */
  | "new"
  /** A call and its success, for the second time. Healthy runs do this to confirm their work. */
  | "recheck"
  /** A call and its result once more, or the last call with something tacked on and the same result. */
  | "repeat"
  /** Another call, with an error seen before. */
  | "old_error"
  /** Another call, with a short success seen before. That is how writes answer, so something may have changed. */
  | "change"
  /** Another call, with a longer result seen before. */
  | "old_output";

const ACKNOWLEDGEMENT_LENGTH = 60;
/** More than a counter gains when it rolls over. */
const MIN_ADDITION = 3;

export const isStale = ({ news }: Step): boolean => news === "repeat" || news === "recheck" || news === "old_error";

export function stepOf(call: ToolCall, { text, is_error }: ToolResult, earlier: readonly Step[]): Step {
  const failed = is_error === true;
  const output = text.replace(VOLATILE, "#").trim();
  const outputHash = crc32(output);
  const step: Step = { call, text, failed, callHash: undefined, outputHash, news: "old_output" };
  const alike = earlier.filter((each) => each.outputHash === outputHash);
  const times = alike.filter((each) => isSameCall(each, step)).length;
  const last = earlier.at(-1);

  let news: News = "old_output";
  if (alike.length === 0) news = "new";
  else if (times > 0) news = times === 1 && !failed ? "recheck" : "repeat";
  else if (failed) news = "old_error";
  else if (last?.outputHash === outputHash && onlyAdds(canonical(last.call), canonical(call))) news = "repeat";
  else if (output.length <= ACKNOWLEDGEMENT_LENGTH) news = "change";
  step.news = news;
  return step;
}

const callHashOf = (step: Step): number => (step.callHash ??= crc32(canonical(step.call)));
export const isSameCall = (a: Step, b: Step): boolean => a === b || callHashOf(a) === callHashOf(b);

/** Ignores key order and spacing. Ids count here: the same call on another id is other work. */
const canonical = ({ name, arguments: args }: ToolCall): string => name + stringify(args).replace(/ |\\[nrt]/g, "");

/** Whether `after` is `before` with one insertion. Work on a list replaces an item; tinkering piles things on. */
function onlyAdds(before: string, after: string): boolean {
  if (after.length < before.length + MIN_ADDITION) return false;
  let shared = 0;
  while (shared < before.length && before[shared] === after[shared]) shared++;
  return after.endsWith(before.slice(shared));
}
