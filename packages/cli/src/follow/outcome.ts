import type { Task } from "@taskherd/contract/tasks";
import { EXIT } from "../exit.ts";
import { globals } from "../globals.ts";
import { note, paint, print, printJson } from "../terminal/output.ts";
import { count, dollars, duration, inert, toJson } from "../terminal/text.ts";
import { resumeOptions } from "./answers.ts";
import type { Outcome } from "./follow.ts";

export const resultOf = ({ output, result }: Task): string =>
  output === null || output === undefined ? inert(result ?? "") : toJson(output, 2);

export const spendingOf = ({ running_ms, steps, usage }: Task): string =>
  [
    duration(running_ms),
    count(steps, "step"),
    count(usage.input_tokens + usage.output_tokens, "token"),
    dollars(usage.cost_usd),
  ].join(", ");

export function exitCodeOf({ task, unanswered, abandoned }: Outcome): number {
  if (unanswered || abandoned) return EXIT.needsAnswer;
  return task.status === "completed" ? EXIT.ok : EXIT.failed;
}

/** Says on stderr how the task stands. */
export function noteOutcome({ task, unanswered }: Outcome): void {
  if (unanswered) {
    const command = `taskherd tasks resume ${unanswered.id} ${resumeOptions(unanswered.pending)}`;
    note(`The task waits for an answer: ${command.trimEnd()}`);
  } else if (task.error) note(`${paint("red", "Failed")} (${task.error.code}): ${inert(task.error.message)}`);
  else if (task.status === "completed") note(paint("dim", `Completed: ${spendingOf(task)}`));
  else note(`The task is ${task.status}.`);
}

/** The result on stdout, how it came about on stderr, and the exit code. */
export function conclude(outcome: Outcome): void {
  const { task } = outcome;
  if (globals.json) printJson(task);
  else if (task.status === "completed") print(resultOf(task));
  noteOutcome(outcome);
  process.exitCode = exitCodeOf(outcome);
}
