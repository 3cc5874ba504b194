import type { Task } from "@taskherd/contract/tasks";
import type { Command } from "commander";
import { connect } from "../connect.ts";
import { EXIT } from "../exit.ts";
import { type AnswerFlags, describePending, withAnswers } from "../follow/answers.ts";
import { follow } from "../follow/follow.ts";
import { interruptible } from "../follow/interrupt.ts";
import { conclude, exitCodeOf, resultOf, spendingOf } from "../follow/outcome.ts";
import { globals } from "../globals.ts";
import { drained, note, print, printJson } from "../terminal/output.ts";
import type { Columns } from "../terminal/table.ts";
import { dollars, duration, oneLine, relative, toJson } from "../terminal/text.ts";
import { withExamples } from "./options.ts";
import { type ListFlags, listCommand, showChange, showFields, showList } from "./show.ts";
import { submitCommand } from "./submit.ts";
import { controlCommands } from "./task-control.ts";
import { type TaskFlags, taskFrom, withTaskFields } from "./task-fields.ts";
import { type FilterFlags, filterFrom, ownerFrom, withFilter } from "./task-filter.ts";

const COLUMNS: Columns<Task> = {
  ID: (task) => task.id,
  STATUS: (task) => task.status,
  CREATED: (task) => relative(task.created_at),
  RAN: (task) => task.started_at && duration(task.running_ms),
  COST: (task) => task.started_at && dollars(task.usage.cost_usd),
  TASK: (task) => task.name ?? task.prompt ?? task.kind,
};

export function taskCommands(program: Command): void {
  const tasks = program.command("tasks").description("create, follow, answer and manage tasks");
  withExamples(
    tasks,
    'tasks create "Sum up the week" --max-cost 0.50',
    "tasks submit prompts.jsonl --wait --json > results.jsonl",
    "tasks list --status paused",
    "tasks retry --status failed --not-retried --since 1d",
  );

  withFilter(listCommand(tasks, "list tasks, newest first")).action((flags: ListFlags & FilterFlags) => {
    const client = connect();
    const filter = { ...filterFrom(flags), ...ownerFrom(flags) };
    const ifEmpty = Object.keys(filter).length > 0 ? "No task matches." : 'No tasks yet. Try: taskherd run "Say hello"';
    return showList((page) => client.tasks.list({ ...filter, ...page }), flags, COLUMNS, ifEmpty);
  });

  withFilter(tasks.command("stats").description("count tasks by status")).action(async (flags: FilterFlags) => {
    const stats = await connect().tasks.stats({ ...filterFrom(flags), ...ownerFrom(flags) });
    showFields(stats, { ...stats.counts, total: stats.total, cost: dollars(stats.cost_usd) });
  });

  tasks
    .command("get <id>")
    .description("show a task")
    .action(async (id: string) => showTask(await connect().tasks.get(id)));

  withTaskFields(tasks.command("create <prompt|flow.yaml>").description("queue a task, and print its id"))
    .option("--key <key>", "an idempotency key: a repeat gives the same task")
    .action(async (given: string, flags: TaskFlags & { key?: string }) => {
      const task = await connect().tasks.create(await taskFrom(given, flags), { idempotencyKey: flags.key });
      showChange(task, `The task is ${task.status}. Next: taskherd tasks follow ${task.id}`, task.id);
    });

  submitCommand(tasks);

  withAnswers(tasks.command("follow <id>").description("show a task's steps as they happen, and answer it")).action(
    followTask,
  );

  tasks
    .command("wait <id>")
    .description("wait until a task ends or pauses, and print its result")
    .action(async (id: string) => {
      const client = connect();
      // Waiting outlasts an outage, but a server that is down from the start is an error.
      await client.tasks.get(id);
      const task = await client.tasks.wait(id);
      const { pending } = task;
      if (pending) note(describePending(pending));
      conclude({ task, unanswered: pending ? { ...task, pending } : undefined });
    });

  tasks.command("events <id>").description("print a task's journal so far").action(printEvents);

  controlCommands(tasks);
}

function showTask(task: Task): void {
  const { id, name, kind, status, queue, model, prompt, input, metadata, error, pending, waiting_on } = task;
  const { parent_id, forked_from, cronjob_id, created_at, finished_at } = task;
  showFields(task, {
    ...{ id, name, kind, status, queue, model, metadata, parent_id, forked_from, cronjob_id, created_at, finished_at },
    used: task.started_at && spendingOf(task),
    ...{ prompt, input },
    waits_for: pending ? describePending(pending) : waiting_on?.detail,
    error: error && `${error.code}: ${error.message}`,
    result: resultOf(task) || undefined,
  });
}

function followTask(id: string, flags: AnswerFlags): Promise<void> {
  return interruptible(async (signal) => {
    try {
      const outcome = await follow(connect(), id, { ...flags, signal, show: globals.json && printJson });
      if (globals.json) process.exitCode = exitCodeOf(outcome);
      else conclude(outcome);
    } catch (error) {
      if (!signal.aborted) throw error;
      note(`The task goes on. To stop it: taskherd tasks cancel ${id}`);
      process.exitCode = EXIT.interrupted;
    }
  });
}

async function printEvents(id: string): Promise<void> {
  for await (const event of connect().tasks.history(id, { limit: 500 })) {
    if (globals.json) printJson(event);
    else print(`${event.at}  ${oneLine(event.type, 40).padEnd(17)}  ${oneLine(toJson(event.data), 200)}`);
    await drained();
  }
}
