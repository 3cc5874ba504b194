import type { Task } from "@taskherd/contract/tasks";
import { endOpenSession } from "@taskherd/core/chat/sessions";
import { stopTurns } from "@taskherd/core/chat/turns";
import { currentTime } from "@taskherd/core/clock";
import type { Tx } from "@taskherd/core/core";
import { ApiError } from "@taskherd/core/errors";
import type { Owner } from "@taskherd/core/owner";
import { modelFor, referenceTo } from "@taskherd/core/providers/choose";
import { listCronjobs } from "@taskherd/core/schedules/cronjobs";
import { cancelTask } from "@taskherd/core/tasks/control";
import { listTasks } from "@taskherd/core/tasks/list";
import { type LinkedAccount, ownerOf, setAccountModel } from "@taskherd/core/telegram/accounts";
import { dropWaiting } from "@taskherd/core/telegram/inbox";
import { choicesAmong, ModelChoiceError } from "@taskherd/models/providers";
import type { Message } from "grammy/types";
import { answer } from "./line.ts";

interface Command {
  /** The first is the one that the menu shows. */
  names: [string, ...string[]];
  description: string;
  /** It waits for the messages before it. Other commands run as they arrive. */
  inOrder?: true;
  run(tx: Tx, given: { owner: Owner; account: LinkedAccount; argument: string }): Promise<string>;
}

export interface CommandCall {
  command: Command;
  argument: string;
}

const LISTED = 20;
const RECENT = 5;
const NAME_CHARACTERS = 60;
const SYNTAX = /^\/(\w+)(?:@(\w+))?(?:\s+(.*))?$/s;

const taskLine = ({ id, name, prompt, status }: Task): string =>
  `${status}: ${[...(name ?? prompt ?? "").slice(0, 200).replace(/\s+/g, " ")].slice(0, NAME_CHARACTERS).join("")}\n${id}`;

const tasks: Command["run"] = async (tx, { owner }) => {
  const open = await listTasks(tx, owner, { limit: LISTED, status: ["queued", "running", "paused", "waiting"] });
  const ended = await listTasks(tx, owner, { limit: RECENT, status: ["completed", "failed", "cancelled"] });
  const more = open.next_cursor ? ["The dashboard has more that have not ended."] : [];
  return [...open.data.map(taskLine), ...more, ...ended.data.map(taskLine)].join("\n\n") || "You have no tasks.";
};

const cronjobs: Command["run"] = async (tx, { owner }) => {
  const { data, next_cursor } = await listCronjobs(tx, owner, { limit: LISTED });
  const lines = data.map(
    ({ name, schedule, next_run_at: next }) =>
      `${name} (${schedule})\n${next ? `Next: ${currentTime(tx, next)}` : "Off"}`,
  );
  return [...lines, ...(next_cursor ? ["The dashboard has more."] : [])].join("\n\n") || "You have no cronjobs.";
};

const model: Command["run"] = async (tx, { account, argument }) => {
  if (argument) {
    const chosen = argument.toLowerCase() === "default" ? null : referenceTo(modelFor(tx, argument, "chat"));
    await setAccountModel(tx, account, chosen);
    return `Your messages from here now go to ${chosen ?? "the default model"}.`;
  }
  const known = choicesAmong(tx.config.providers);
  const current = account.model ?? referenceTo(modelFor(tx, undefined, "chat"));
  return [`Model: ${current}`, "", "Change it with /model provider:model, or /model default.", ...known].join("\n");
};

const help = async (): Promise<string> =>
  [
    "Send me text, photos, documents or voice notes. I can answer, run tasks in the background and set reminders.\n",
    ...MENU.map(({ command, description }) => `/${command}: ${description}`),
  ].join("\n");

const COMMANDS: Command[] = [
  {
    names: ["new"],
    description: "Begin a new conversation",
    inOrder: true,
    run: (tx, { owner }) => endOpenSession(tx, owner).then(() => "Your next message begins a new conversation."),
  },
  {
    names: ["stop", "kill"],
    description: "Stop the reply, and drop the messages that wait",
    async run(tx, { owner, account }) {
      const stopped = (await dropWaiting(tx, account.id)) + (await stopTurns(tx, owner));
      return stopped > 0 ? "Stopped. Background tasks go on: see /tasks." : "There was nothing to stop.";
    },
  },
  { names: ["tasks"], description: "List your tasks", run: tasks },
  {
    names: ["kill_task"],
    description: "Cancel the task with this id",
    async run(tx, { owner, argument }) {
      if (!argument) return "Send /kill_task and a task's id. /tasks lists them.";
      return taskLine(await cancelTask(tx, owner, argument));
    },
  },
  { names: ["cronjobs", "cron"], description: "List your cronjobs", run: cronjobs },
  { names: ["model"], description: "Show or change the model", inOrder: true, run: model },
  { names: ["help", "start"], description: "Show these commands", run: help },
];

export const MENU = COMMANDS.map(({ names: [command], description }) => ({ command, description }));

/** Anything else that begins with a slash, such as a path, is for the agent. So is what someone else wrote. */
export function commandIn({ text = "", forward_origin }: Message): CommandCall | undefined {
  const [, name = "", , argument = ""] = SYNTAX.exec(text.trim()) ?? [];
  const command = COMMANDS.find(({ names }) => names.includes(name.toLowerCase()));
  return command && !forward_origin ? { command, argument } : undefined;
}

export function isForAnotherBot({ text = "" }: Message, username: string): boolean {
  const addressee = SYNTAX.exec(text.trim())?.[2];
  return addressee !== undefined && addressee.toLowerCase() !== username.toLowerCase();
}

export async function runCommand(tx: Tx, account: LinkedAccount, message: Message, call: CommandCall): Promise<void> {
  const given = { owner: await ownerOf(tx, account), account, argument: call.argument };
  const text = await call.command.run(tx, given).catch((error) => {
    if (error instanceof ApiError || error instanceof ModelChoiceError) return error.message;
    throw error;
  });
  await answer(tx, account, message, text);
}
