import { setTimeout as sleep } from "node:timers/promises";
import { type Client, ResponseError } from "@taskherd/contract/client";
import type { Pending, ResumeInput, Task, TaskEvent } from "@taskherd/contract/tasks";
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

const POLL_MS = 1000;
const CHANGE_OF_STATUS = /^task\.(?!steered)/;
const WAKING = /^task\.(continued|recovered|released)$/;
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
  let openQuestions = 0;

  async function attend(until: AbortSignal): Promise<void> {
    for (;;) {
      const task = await client.tasks.get(id, { ...PATIENT, signal: until });
      const paused = await pausedIn(client, task, (each) => !handled.has(pauseKey(each)), until);
      await (paused ? settle(paused, until) : sleep(POLL_MS, undefined, { signal: until }));
      // The task's own next question comes as an event.
      if (paused?.id === id) return;
    }
  }

  async function settle(paused: PausedTask, until: AbortSignal): Promise<void> {
    const answer = await answerFor(paused.pending, options, until);
    if (!answer) until.throwIfAborted();
    handled.add(pauseKey(paused));
    if (answer) {
      await deliver(client, paused, answer, paused.id === id ? until : undefined).catch((error) => stop.abort(error));
    } else if (!options.wait) {
      unanswered = paused;
      stop.abort();
    }
  }

  try {
    for await (const event of client.tasks.events(id, { signal, onConnection })) {
      if (event.type === "task.paused") openQuestions++;
      if (event.type === "task.resumed") openQuestions = Math.max(0, openQuestions - 1);
      // A workflow that wakes for another branch goes on asking, and does not say so again.
      const isNews = CHANGE_OF_STATUS.test(event.type) && !(openQuestions > 0 && WAKING.test(event.type));
      if (isNews) attending.abort();
      show(event);
      if (!isNews || !(openQuestions > 0 || waitsForChildren(event))) continue;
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

/** A workflow takes no answer while another branch has it awake, so it is offered again until `settled` says otherwise. */
async function deliver(client: Client, task: PausedTask, answer: ResumeInput, settled?: AbortSignal): Promise<void> {
  do {
    try {
      return void (await client.tasks.resume(task.id, { ...answer, pending_id: task.pending.id }));
    } catch (error) {
      if (!(error instanceof ResponseError && error.status === 409)) throw error;
    }
  } while (settled && (await sleep(POLL_MS, true, { signal: settled }).catch(() => false)));
  note("That was already settled elsewhere.");
}

const waitsForChildren = ({ type, data }: TaskEvent): boolean =>
  type === "task.waiting" && (data.waiting_on as Task["waiting_on"])?.kind === "children";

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
