import { dirname, resolve } from "node:path";
import { type Client, ConnectionError } from "@taskherd/contract/client";
import type { Health } from "@taskherd/contract/fleet";
import type { Task, TaskInput } from "@taskherd/contract/tasks";
import type { ModuleFlags } from "../commands/options.ts";
import { type TaskFlags, taskFrom } from "../commands/task-fields.ts";
import { findServer, variable } from "../connect.ts";
import { EXIT, UsageError } from "../exit.ts";
import type { AnswerFlags } from "../follow/answers.ts";
import { follow, type Outcome } from "../follow/follow.ts";
import { cancelIfLive, interruptible } from "../follow/interrupt.ts";
import { conclude } from "../follow/outcome.ts";
import { note, paint } from "../terminal/output.ts";

export type RunFlags = TaskFlags & AnswerFlags & ModuleFlags;

/** Where the task runs. */
export interface Venue {
  client: Client;
  /** Served by this process alone. */
  queue?: string;
  /** Whether a paused task can go on after this process has ended. */
  keepsTasks: boolean;
  close?(task: Task | undefined): Promise<void>;
}

export async function run(given: string, flags: RunFlags): Promise<void> {
  const input = await taskFrom(given, flags);
  const importsFrom = (await hasImports(input)) ? dirname(resolve(given)) : undefined;
  const hasLocalCode = Boolean(importsFrom || flags.actionsFile || flags.actionsModule);
  if (hasLocalCode && input.queue)
    throw new UsageError("--queue: local code runs in this process, not on a queue's workers.");
  const server = await runningServer(hasLocalCode);

  await interruptible(async (signal) => {
    let venue: Venue;
    if (server && !hasLocalCode) {
      warnIfUnserved(server.health, input.queue ?? "default");
      venue = { client: server.client, keepsTasks: true };
    } else {
      note(
        paint(
          "dim",
          hasLocalCode ? "Running here, with your local code…" : "No server is running: starting one for this run…",
        ),
      );
      const { openOwnServer } = await import("./own-server.ts");
      const serverModel = server?.health.default_model;
      venue = await openOwnServer({ ...flags, importsFrom, hasLocalCode, serverModel, laterQueue: input.queue });
    }
    let outcome: Outcome | undefined;
    try {
      if (!signal.aborted) outcome = await runTask(venue, input, flags, signal);
      if (outcome) conclude(outcome);
    } finally {
      await venue.close?.(outcome?.task);
    }
    if (signal.aborted) process.exitCode = EXIT.interrupted;
  });
}

async function runTask(venue: Venue, input: TaskInput, flags: AnswerFlags, signal: AbortSignal): Promise<Outcome> {
  const { client, queue = input.queue } = venue;
  // Not aborted by Ctrl-C: only with the id can the task be cancelled.
  const { id } = await client.tasks.create({ ...input, queue });
  note(paint("dim", `Task ${id}`));
  try {
    const outcome = await follow(client, id, { ...flags, signal });
    if (!outcome.unanswered || venue.keepsTasks) return outcome;
    note(
      "Nobody answered, and the task cannot go on without this process. Use a terminal, --answer, --approve or --deny.",
    );
    return { task: await cancelIfLive(client, id), abandoned: true };
  } catch (error) {
    if (signal.aborted) return { task: await cancelIfLive(client, id) };
    if (!venue.keepsTasks) await cancelIfLive(client, id);
    throw error;
  }
}

async function hasImports({ workflow }: TaskInput): Promise<boolean> {
  if (!workflow) return false;
  const { parseDocument, isSeq } = await import("yaml");
  const imports = parseDocument(workflow).get("imports");
  return isSeq(imports) ? imports.items.length > 0 : Boolean(imports);
}

async function runningServer(isOptional: boolean): Promise<{ client: Client; health: Health } | undefined> {
  const client = findServer();
  const isNamed = variable("TASKHERD_URL") !== undefined;
  try {
    return client && { client, health: await client.health(isNamed ? {} : { retries: 0 }) };
  } catch (error) {
    const isAbsent = error instanceof ConnectionError && error.code === "unreachable";
    if (isOptional || (isAbsent && !isNamed)) return undefined;
    throw error;
  }
}

function warnIfUnserved({ served_queues }: Health, queue: string): void {
  if (!served_queues.includes(queue))
    note(`The queue "${queue}" is paused or has no live worker, so the task will wait.`);
}
