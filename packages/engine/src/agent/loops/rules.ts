import { isSameCall, isStale, type Step } from "./step.ts";

export const THRESHOLDS = {
  /** Equal calls, or equal errors, in a row that bring a warning. */
  streak: 3,
  /** Calls between a streak's warning and its stop, and the fewest between any warning and a stop. */
  grace: 2,
  /** The most calls that are scored, and the scores that bring a warning and a stop. */
  stretch: 10,
  warnScore: 2,
  stopScore: 4,
  /** What these kinds of step score. A `repeat` and an `old_error` score 1. */
  recheck: 0.75,
  oldOutput: 0.25,
  /** The share of the score that is left after a `change`. */
  afterChange: 0.5,
};
export type Thresholds = typeof THRESHOLDS;

export interface Finding {
  rule: "repeated_failure" | "repeated_call" | "same_error" | "nothing_new" | "judge";
  /** Bad enough to stop a task that has been warned. */
  stop: boolean;
  reason: string;
}

/** The gravest thing that the newest steps show. */
export function findLoop(steps: readonly Step[], maxFailures: number, limits: Thresholds): Finding | undefined {
  const last = steps.at(-1);
  if (!last) return undefined;
  const same = streak(steps, (step) => step.outputHash === last.outputHash && isSameCall(step, last));
  const repeated = repeatedCall(last, same, last.failed ? maxFailures : limits.streak, limits);
  // An operator who allows more equal failures than the other rules would means it.
  if (last.failed && maxFailures > limits.streak && same > 1) return repeated;
  if (!isStale(last)) return repeated;
  const findings = [
    repeated,
    sameError(steps, last, Math.max(maxFailures, limits.streak), limits),
    nothingNew(steps, limits),
  ];
  return findings.find((finding) => finding?.stop) ?? findings.find(Boolean);
}

function streak(steps: readonly Step[], belongs: (step: Step) => boolean): number {
  return steps.length - 1 - steps.findLastIndex((step) => !belongs(step));
}

function repeatedCall({ call, failed }: Step, times: number, warnAt: number, limits: Thresholds): Finding | undefined {
  if (times < warnAt) return undefined;
  return {
    rule: failed ? "repeated_failure" : "repeated_call",
    stop: times >= warnAt + limits.grace,
    reason: `${call.name} was called ${times} times in a row with the same arguments and the same ${failed ? "error" : "result"}`,
  };
}

function sameError(steps: readonly Step[], last: Step, warnAt: number, limits: Thresholds): Finding | undefined {
  const times = streak(steps, (step) => step.failed && step.outputHash === last.outputHash);
  if (times < warnAt) return undefined;
  const reason = `${times} calls in a row failed with the same error, the last of them ${last.call.name}`;
  return { rule: "same_error", stop: times >= warnAt + limits.grace, reason };
}

/** Scores the calls since the last new result. */
function nothingNew(steps: readonly Step[], limits: Thresholds): Finding | undefined {
  const length = streak(steps, ({ news }) => news !== "new");
  const stretch = steps.slice(-Math.min(length, limits.stretch));
  const repeats = stretch.filter(({ news }) => news === "repeat" || news === "recheck");
  // Calls that all differ are a batch, even if some of them fail alike.
  if (repeats.length === 0) return undefined;
  const points = { new: 0, repeat: 1, old_error: 1, recheck: limits.recheck, old_output: limits.oldOutput };
  const score = stretch.reduce(
    (sum, { news }) => (news === "change" ? sum * limits.afterChange : sum + points[news]),
    0,
  );
  if (score < limits.warnScore) return undefined;
  const names = [...new Set(repeats.map(({ call }) => call.name))].join(", ");
  const reason = `the last ${stretch.length} calls gave only results seen before, and ${repeats.length} of them repeated an earlier call (${names})`;
  return { rule: "nothing_new", stop: score >= limits.stopScore, reason };
}
