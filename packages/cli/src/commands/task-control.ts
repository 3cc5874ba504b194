import type { Client } from "@taskherd/contract/client";
import type { BulkInput } from "@taskherd/contract/task-admin";
import type { ResumeInput, Task } from "@taskherd/contract/tasks";
import type { Command } from "commander";
import { connect } from "../connect.ts";
import { EXIT, UsageError } from "../exit.ts";
import { objectFrom, textOrStdin } from "../read.ts";
import { note } from "../terminal/output.ts";
import { count, inert } from "../terminal/text.ts";
import { confirm, showChange, withForce } from "./show.ts";
import { fieldsFrom, type TaskFlags, withTaskFields } from "./task-fields.ts";
import { type FilterFlags, filterFrom, ownerFrom, withFilter } from "./task-filter.ts";

interface ResumeFlags {
  approve?: true;
  deny?: true;
  arguments?: string;
  state?: string;
  action?: ResumeInput["action"];
  pendingId?: string;
}

type Action = BulkInput["action"];
type BulkFlags = FilterFlags & { dryRun?: true; force?: true };

const WORDS: Record<Action, { help: string; ask: string; done: string }> = {
  cancel: { help: "stop a task and its subtasks, or every match", ask: "Cancel", done: "Cancelled" },
  retry: { help: "go on from the end of a task in a new one, or of every match", ask: "Retry", done: "Retried" },
  delete: { help: "remove an ended task and its journal, or every match", ask: "Delete", done: "Deleted" },
};

export function controlCommands(tasks: Command): void {
  tasks
    .command("resume <id> [message]")
    .description("answer a paused task")
    .option("--approve", "let the call run")
    .addOption(tasks.createOption("--deny", "refuse the call").conflicts("approve"))
    .option("--arguments <json>", "with --approve: run it with these instead")
    .option("--state <json>", "at a workflow's interrupt: merge this into its state")
    .option("--action <retry|skip>", "for a workflow node whose outcome is unknown")
    .option("--pending-id <id>", "answer only if this is still what it waits for")
    .action(resume);

  tasks
    .command("steer <id> <message>")
    .description("tell a task something while it runs")
    .action(async (id: string, message: string) => {
      await connect().tasks.steer(id, await textOrStdin(message));
      showChange({ id }, "The model will see it at its next call.");
    });

  withTaskFields(tasks.command("fork <id> [message]").description("follow up an ended task in a new one")).action(
    async (id: string, given: string | undefined, flags: TaskFlags) => {
      const message = given && (await textOrStdin(given));
      showFork(await connect().tasks.fork(id, { ...(await fieldsFrom(flags)), message }));
    },
  );

  for (const action of ["cancel", "retry", "delete"] as const) {
    withForce(withFilter(tasks.command(`${action} [id]`).description(WORDS[action].help)))
      .option("--dry-run", "only count the matches")
      .action((id: string | undefined, flags: BulkFlags) => {
        const hasFilter = Object.keys(filterFrom(flags)).length > 0;
        if (id === undefined && !hasFilter) throw new UsageError("Name a task, or give a filter such as --status.");
        if (id !== undefined && !hasFilter && !flags.dryRun) return actOnOne(connect(), action, id, flags);
        return actOnMatches(connect(), action, id, flags);
      });
  }
}

async function resume(id: string, message: string | undefined, flags: ResumeFlags): Promise<void> {
  const task = await connect().tasks.resume(id, {
    message: message && (await textOrStdin(message)),
    approve: flags.deny ? false : flags.approve,
    arguments: await objectFrom("--arguments", flags.arguments),
    state: await objectFrom("--state", flags.state),
    action: flags.action,
    pending_id: flags.pendingId,
  });
  showChange(task, `The task is ${task.status}. Next: taskherd tasks follow ${task.id}`);
}

const showFork = (task: Task): void =>
  showChange(task, `The new task is ${task.status}. Next: taskherd tasks follow ${task.id}`, task.id);

async function actOnOne({ tasks }: Client, action: Action, id: string, flags: BulkFlags): Promise<void> {
  if (action === "cancel") return showChange(await tasks.cancel(id), "The task is cancelled.");
  if (action === "retry") return showFork(await tasks.fork(id));
  await confirm(`Delete the task ${id} and its journal?`, flags);
  await tasks.delete(id);
  showChange({ id, deleted: true }, "The task is deleted.");
}

async function actOnMatches(
  { tasks }: Client,
  action: Action,
  id: string | undefined,
  flags: BulkFlags,
): Promise<void> {
  const bulk = {
    action,
    filter: { ...filterFrom(flags), ids: id === undefined ? undefined : [id] },
    ...ownerFrom(flags),
  };
  if (flags.dryRun || !flags.force) {
    const matches = await tasks.bulk({ ...bulk, dry_run: true });
    if (flags.dryRun || matches.count === 0)
      return showChange(matches, `Would ${action} ${count(matches.count, "task")}.`);
    await confirm(`${WORDS[action].ask} ${count(matches.count, "task")}?`, flags);
  }
  const result = await tasks.bulk(bulk);
  showChange(result, `${WORDS[action].done} ${count(result.count, "task")}.`);
  for (const refused of result.refused ?? []) {
    note(inert(`Not ${refused.id}: ${refused.message}`));
    process.exitCode = EXIT.failed;
  }
}
