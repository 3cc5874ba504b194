import { setTimeout as sleep } from "node:timers/promises";
import { type Client, ResponseError } from "@taskherd/contract/client";
import type { Pending, Task, TaskEvent } from "@taskherd/contract/tasks";
import { note, paint } from "../terminal/output.ts";
import { type AnswerFlags, answerFor } from "./answers.ts";
import { stepPrinter } from "./steps.ts";

export type PausedTask = Task & { pending: Pending };

export interface Outcome {
  task: Task;
  /** The task or subtask whose question nobody here could answer. */
  unanswered?: PausedTask;
  /** Cancelled for want of an answer. */
  abandoned?: true;
}

interface Following extends AnswerFlags {
  signal?: AbortSignal;
  show?(event: TaskEvent): void;
}

const SUBTASK_POLL_MS = 1000;
const CHANGE_OF_STATUS = /^task\.(?!steered)/;
/** The stream outlasts a restart of the server, and so must these reads. */
export const PATIENT = { retries: 64 };

/** Shows a task's steps and answers its questions, until it ends or asks what nobody here can answer. */
export async function follow(client: Client, id: string, options: Following): Promise<Outcome> {
  const { show = stepPrinter() } = options;
  const stop = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, stop.signal]) : stop.signal;
  const handled = new Set<string>();
  let attending = new AbortController();
  let unanswered: PausedTask | undefined;

  async function attend(until: AbortSignal): Promise<void> {
    for (;;) {
      const task = await client.tasks.get(id, { ...PATIENT, signal: until });
      const paused = await pausedIn(client, task, (each) => !handled.has(pauseKey(each)), until);
      if (paused) await settle(paused, until);
      else if (task.waiting_on?.kind === "children") await sleep(SUBTASK_POLL_MS, undefined, { signal: until });
      else return;
    }
  }

  async function settle(paused: PausedTask, until: AbortSignal): Promise<void> {
    const answer = await answerFor(paused.pending, options, until);
    if (!answer) until.throwIfAborted();
    handled.add(pauseKey(paused));
    if (answer) {
      await client.tasks.resume(paused.id, { ...answer, pending_id: paused.pending.id }).catch((error: unknown) => {
        if (error instanceof ResponseError && error.status === 409) note("That was already settled elsewhere.");
        else stop.abort(error);
      });
    } else if (!options.wait) {
      unanswered = paused;
      stop.abort();
    }
  }

  try {
    for await (const event of client.tasks.events(id, { signal, onConnection })) {
      if (CHANGE_OF_STATUS.test(event.type)) attending.abort();
      show(event);
      if (event.type !== "task.paused" && event.type !== "task.waiting") continue;
      attending = new AbortController();
      const until = attending.signal;
      attend(until).catch((error: unknown) => until.aborted || stop.abort(error));
    }
  } catch (error) {
    if (!unanswered) throw error;
  } finally {
    attending.abort();
  }
  return { task: await client.tasks.get(id), unanswered };
}

const pauseKey = ({ id, pending }: Task): string => `${id} ${pending?.id}`;

/** A subtask's question holds up its parent, whose own events do not show it. */
async function pausedIn(
  client: Client,
  task: Task,
  isNew: (task: Task) => boolean,
  signal: AbortSignal,
): Promise<PausedTask | undefined> {
  if (task.pending) return isNew(task) ? (task as PausedTask) : undefined;
  if (task.waiting_on?.kind !== "children") return undefined;
  for await (const child of client.tasks.list(
    { parent_id: task.id, status: ["paused", "waiting"] },
    { ...PATIENT, signal },
  )) {
    const paused = await pausedIn(client, child, isNew, signal);
    if (paused) return paused;
  }
  return undefined;
}

let wasConnected = false;

function onConnection(connected: boolean): void {
  if (wasConnected && !connected) note(paint("dim", "Reconnecting to the server…"));
  wasConnected = connected;
}
