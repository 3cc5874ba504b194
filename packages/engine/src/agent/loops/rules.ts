import type { ToolCall } from "../../model.ts";

/** A finished call, as loop detection remembers it. */
export interface Step {
  readonly call: ToolCall;
  readonly text: string;
  readonly failed: boolean;
  readonly callHash: number;
  readonly outputHash: number;
  /**
   * `repeat`: an earlier call with the same result. `old_error`: another call with an error seen before.
   * `old_output`: another call with a result seen before, which is how most writes succeed.
   */
  readonly news: "new" | "repeat" | "old_error" | "old_output";
}

export const THRESHOLDS = {
  /** Equal calls, or equal errors, in a row that bring a warning. */
  streak: 3,
  /** Calls between a streak's warning and its stop, and the fewest between any warning and a stop. */
  grace: 2,
  /** Equal errors in a row that stop a task although its calls differ. */
  errorStreak: 8,
  /** The stretch of calls that is scored, and the scores that bring a warning and a stop. */
  stretch: 10,
  warnScore: 4,
  stopScore: 6,
  /** What an `old_output` scores in a stretch that holds repeats. A repeat and an old error score 1. */
  oldOutputScore: 0.5,
};
export type Thresholds = typeof THRESHOLDS;

export interface Finding {
  rule: "repeated_failure" | "repeated_call" | "same_error" | "nothing_new" | "judge";
  /** Bad enough to stop a task that has been warned. */
  stop: boolean;
  reason: string;
}

export const isStale = ({ news }: Step): boolean => news === "repeat" || news === "old_error";

/** The gravest thing that the newest steps show. */
export function findLoop(steps: readonly Step[], maxFailures: number, limits: Thresholds): Finding | undefined {
  const last = steps.at(-1);
  if (!last) return undefined;
  const same = streak(steps, (step) => step.outputHash === last.outputHash && step.callHash === last.callHash);
  const repeated = repeatedCall(last, same, last.failed ? maxFailures : limits.streak, limits);
  // An operator who allows more equal failures than the other rules would means it.
  if (last.failed && maxFailures > limits.streak && same > 1) return repeated;
  if (last.news === "new") return repeated;
  const findings = [repeated, sameError(steps, last, limits), nothingNew(steps, limits)];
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

function sameError(steps: readonly Step[], last: Step, limits: Thresholds): Finding | undefined {
  const times = streak(steps, (step) => step.failed && step.outputHash === last.outputHash);
  if (times < limits.streak) return undefined;
  const reason = `${times} calls in a row failed with the same error, the last of them ${last.call.name}`;
  return { rule: "same_error", stop: times >= limits.errorStreak, reason };
}

function nothingNew(steps: readonly Step[], limits: Thresholds): Finding | undefined {
  const stretch = steps.slice(-limits.stretch);
  const stale = stretch.filter(isStale);
  if (stale.length < 2) return undefined;
  const old = stretch.filter(({ news }) => news === "old_output").length;
  const score = stale.length + old * limits.oldOutputScore;
  if (score < limits.warnScore) return undefined;
  const names = [...new Set(stale.map(({ call }) => call.name))].join(", ");
  const reason = `${stale.length + old} of the last ${stretch.length} calls brought nothing new, and ${stale.length} of them repeated an earlier call or error (${names})`;
  return { rule: "nothing_new", stop: score >= limits.stopScore, reason };
}
