import type { Message } from "@taskherd/contract/chat";
import type { Client } from "@taskherd/contract/client";
import type { Command } from "commander";
import { connect } from "../connect.ts";
import { EXIT, report, UsageError } from "../exit.ts";
import { type AnswerFlags, withAnswers } from "../follow/answers.ts";
import { follow } from "../follow/follow.ts";
import { cancelIfLive, interruptible } from "../follow/interrupt.ts";
import { exitCodeOf, noteOutcome, resultOf } from "../follow/outcome.ts";
import { globals } from "../globals.ts";
import { readText, textOrStdin } from "../read.ts";
import { ask, canAsk, interject } from "../terminal/ask.ts";
import { note, paint, print, printJson } from "../terminal/output.ts";
import { inert } from "../terminal/text.ts";
import { withExamples } from "./options.ts";

interface ChatFlags extends AnswerFlags {
  session?: string;
  new?: true;
  history?: true;
}

export function chatCommand(program: Command): void {
  const chat = program
    .command("chat [message]")
    .description("talk to your agent: one message, or a conversation in the terminal")
    .option("--session <id>", "the conversation (default: the open one)")
    .addOption(program.createOption("--new", "end the open conversation first").conflicts(["session", "history"]))
    .option("--history", "print the conversation so far")
    .action(async (given: string | undefined, flags: ChatFlags) => {
      const client = connect();
      if (flags.history) return printHistory(client, flags.session);
      if (flags.new) await endOpenSession(client);
      if (given === undefined && canAsk()) return converse(client, flags);
      if (given === undefined && process.stdin.isTTY) throw new UsageError("Give a message.");
      process.exitCode = await takeTurn(
        client,
        await (given === undefined ? readText("-") : textOrStdin(given)),
        flags,
      );
    });
  withExamples(withAnswers(chat), "chat", 'chat "Remind me to call the bank at 3"');
}

/** Ctrl-C stops the reply. Gives the exit code. */
function takeTurn(client: Client, message: string, flags: ChatFlags, onStart?: (id: string) => void): Promise<number> {
  return interruptible(async (signal) => {
    const { task_id } = await client.chat({ message, session_id: flags.session });
    onStart?.(task_id);
    const outcome = await follow(client, task_id, { ...flags, signal }).catch(async (error: unknown) => {
      if (!signal.aborted) throw error;
      return { task: await cancelIfLive(client, task_id) };
    });
    const { task } = outcome;
    if (globals.json) printJson(task);
    else if (task.status === "completed") print(resultOf(task));
    if (task.status !== "completed") noteOutcome(outcome);
    return signal.aborted ? EXIT.interrupted : exitCodeOf(outcome);
  });
}

async function converse(client: Client, flags: ChatFlags): Promise<void> {
  await client.me();
  note(paint("dim", "/new begins another conversation. Ctrl-C stops a reply, and Ctrl-D leaves."));
  const history: string[] = [];
  const ownTurns = new Set<string | null>();
  await showNews(client, ownTurns);
  for (;;) {
    const line = (await ask(paint("cyan", "you> "), { history }))?.trim();
    if (line === undefined || line === "/exit") return;
    if (line === "/new") {
      await endOpenSession(client).catch(report);
      flags.session = undefined;
    } else if (line) await takeTurn(client, line, flags, (id) => ownTurns.add(id)).catch(report);
  }
}

/** Shows what arrives unasked: reminders, and how tasks have ended. Resolves once it listens. */
function showNews(client: Client, ownTurns: ReadonlySet<string | null>): Promise<unknown> {
  async function listen(onConnection: (connected: boolean) => void): Promise<void> {
    for await (const { type, data } of client.events({}, { onConnection })) {
      if (type !== "chat.message" || ownTurns.has(data.task_id)) continue;
      if (data.role === "system") interject(`${paint("yellow", "!")} ${textOf(data)}`);
      else if (data.role === "assistant") interject(textOf(data));
    }
  }
  return new Promise((resolve) =>
    listen(resolve)
      .catch(report)
      .finally(() => resolve(false)),
  );
}

const textOf = ({ content, files }: Message): string =>
  inert([content, ...files.map(({ name, url_path }) => `[file] ${name}: ${url_path}`)].join("\n").trim());

async function openSession(client: Client): Promise<string | undefined> {
  return (await client.sessions.list()).data.find(({ ended_at }) => !ended_at)?.id;
}

async function endOpenSession(client: Client): Promise<void> {
  const id = await openSession(client);
  if (id) await client.sessions.end(id);
}

async function printHistory(client: Client, given: string | undefined): Promise<void> {
  const id = given ?? (await openSession(client));
  if (!id) return note('No conversation is open. Begin one: taskherd chat "Hello"');
  const messages: Message[] = [];
  for await (const message of client.sessions.messages(id, { limit: 500 })) messages.push(message);
  for (const message of messages.reverse()) {
    if (globals.json) printJson(message);
    else if (message.role !== "tool") print(`${paint("dim", `${message.role}>`, process.stdout)} ${textOf(message)}`);
  }
}
