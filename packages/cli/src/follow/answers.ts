import type { Pending, ResumeInput } from "@taskherd/contract/tasks";
import type { Command } from "commander";
import { collect } from "../commands/options.ts";
import { ask, canAsk, choose } from "../terminal/ask.ts";
import { note, paint } from "../terminal/output.ts";
import { inert, oneLine, toJson } from "../terminal/text.ts";

export interface AnswerFlags {
  answer?: string[];
  approve?: true;
  deny?: true;
  wait?: true;
}

export const withAnswers = (command: Command): Command =>
  command
    .option("--answer <text>", "the answer to the next question (repeatable)", collect)
    .option("--approve", "approve every call, and go on at every interrupt")
    .addOption(command.createOption("--deny", "refuse every call that needs approval").conflicts("approve"))
    .option("--wait", "with no terminal, wait for someone to answer elsewhere");

export function describePending({ kind, question, tool, arguments: args }: Pending): string {
  if (kind !== "approval") return inert(question ?? "The task is paused.");
  const call = `${oneLine(tool ?? "A call", 200)} needs approval: ${toJson(args ?? {}, 2)}`;
  return question ? `${inert(question)}\n${call}` : call;
}

/** The options of `tasks resume` that answer it. */
export function resumeOptions({ kind, tool }: Pending): string {
  if (kind === "question") return '"your answer"';
  if (kind === "approval") return "--approve (or --deny)";
  return tool ? "--action retry (or skip)" : "";
}

function fromFlags({ kind, tool }: Pending, flags: AnswerFlags): ResumeInput | undefined {
  if (kind === "approval") return flags.approve || flags.deny ? { approve: !flags.deny } : undefined;
  // An interrupt names a tool when that call's outcome is unknown, which no blanket option should settle.
  if (kind === "interrupt") return flags.approve && !tool ? {} : undefined;
  const message = flags.answer?.shift();
  return message === undefined ? undefined : { message };
}

async function fromTerminal({ kind, tool }: Pending, signal: AbortSignal): Promise<ResumeInput | undefined> {
  if (kind === "question") {
    let message: string | undefined = "";
    while (message?.trim() === "") message = await ask("> ", { signal });
    return message === undefined ? undefined : { message };
  }
  if (kind === "interrupt" && tool) {
    const action = await choose("What now?", ["retry", "skip"], signal);
    return action && { action };
  }
  const reply = await choose(kind === "approval" ? "Approve?" : "Go on?", ["yes", "no"], signal);
  if (kind === "interrupt") return reply === "yes" ? {} : undefined;
  return reply && { approve: reply === "yes" };
}

/** Shows what a task waits for, and gets the answer from the options or the terminal, if either has one. */
export async function answerFor(
  pending: Pending,
  flags: AnswerFlags,
  signal: AbortSignal,
): Promise<ResumeInput | undefined> {
  note(`${paint("yellow", "?")} ${describePending(pending)}`);
  const given = fromFlags(pending, flags);
  if (given) note(`> ${inert(given.message ?? (given.approve === false ? "no" : "yes"))}`);
  return given ?? (canAsk() ? fromTerminal(pending, signal) : undefined);
}
