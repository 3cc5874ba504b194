import type { PageQuery } from "../common.ts";
import type { BulkInput, BulkResult, ForkInput, TaskStats, TaskStatsQuery } from "../task-admin.ts";
import type { Pending, ResumeInput, Task, TaskBatchInput, TaskEvent, TaskInput, TaskListQuery } from "../tasks.ts";
import type { ReadToken, ReadTokenInput } from "../users.ts";
import { ResponseError } from "./errors.ts";
import { type CallOptions, type CreateOptions, type Http, type Listing, randomKey, route } from "./http.ts";
import { type StreamOptions, streamEvents } from "./stream.ts";

const HOLD_SECONDS = 30;
/** About five minutes of back-off, so that waiting outlasts a restart of the server. */
const WAIT_RETRIES = 64;
const ENDING_EVENT = /^task\.(completed|failed|cancelled)$/;

export interface WaitOptions {
  signal?: AbortSignal;
  /** Answers each question or approval, so that the wait goes on. Without it, a paused task is returned. */
  onPause?(pending: Pending, task: Task): ResumeInput | Promise<ResumeInput>;
}

export class Tasks {
  readonly #http: Http;

  constructor(http: Http) {
    this.#http = http;
  }

  create(input: TaskInput, options?: CreateOptions): Promise<Task> {
    return this.#http.create("/tasks", input, options);
  }

  /** All or none, in order. */
  async createMany(inputs: TaskBatchInput["tasks"], options?: CallOptions): Promise<Task[]> {
    const tasks = inputs.map((input) => ({ ...input, idempotency_key: input.idempotency_key ?? randomKey() }));
    return (await this.#http.request<{ data: Task[] }>("POST", "/tasks/batch", { ...options, body: { tasks } })).data;
  }

  /** Creates a task and waits for it. Aborting stops the wait, not the task. */
  async run(input: TaskInput, options?: CreateOptions & WaitOptions): Promise<Task> {
    return this.wait((await this.create(input, options)).id, options);
  }

  /** Resolves once the task has ended, however it ended, or has paused. */
  async wait(id: string, { signal, onPause }: WaitOptions = {}): Promise<Task> {
    const options = { signal, timeoutMs: HOLD_SECONDS * 2000, retries: WAIT_RETRIES };
    for (;;) {
      const task = await this.#http.get<Task>(route`/tasks/${id}`, { wait: HOLD_SECONDS }, options);
      if (task.finished_at) return task;
      if (!task.pending) continue;
      if (!onPause) return task;
      const answer = { ...(await onPause(task.pending, task)), pending_id: task.pending.id };
      await this.resume(id, answer, { signal }).catch((error: unknown) => {
        const answeredElsewhere = error instanceof ResponseError && error.status === 409;
        if (!answeredElsewhere) throw error;
      });
    }
  }

  get(id: string, options?: CallOptions): Promise<Task> {
    return this.#http.get(route`/tasks/${id}`, {}, options);
  }

  list(query?: Partial<TaskListQuery>, options?: CallOptions): Listing<Task> {
    return this.#http.list("/tasks", query, options);
  }

  stats(query?: TaskStatsQuery, options?: CallOptions): Promise<TaskStats> {
    return this.#http.get("/tasks/stats", query, options);
  }

  /** The stored events, oldest first. */
  history(id: string, query?: Partial<PageQuery>, options?: CallOptions): Listing<TaskEvent> {
    return this.#http.list(route`/tasks/${id}/events`, query, options);
  }

  /** The stored events past `after`, each once, and live ones, until the task ends. */
  events(id: string, options: StreamOptions & { after?: number } = {}): AsyncGenerator<TaskEvent> {
    let knownEnded = false;
    return streamEvents<TaskEvent>(this.#http.connection, {
      ...options,
      path: route`/tasks/${id}/events`,
      lastEventId: options.after?.toString(),
      isOver: async (last) => {
        if (last) return ENDING_EVENT.test(last.type);
        // An empty stream proves that nothing is left only if the task had ended before it opened.
        if (knownEnded) return true;
        knownEnded = (await this.get(id, options)).finished_at !== null;
        return false;
      },
    });
  }

  resume(id: string, answer: ResumeInput, options?: CallOptions): Promise<Task> {
    return this.#http.act(route`/tasks/${id}/resume`, answer, options);
  }

  cancel(id: string, options?: CallOptions): Promise<Task> {
    return this.#http.act(route`/tasks/${id}/cancel`, {}, options);
  }

  /** The model sees the message at its next call. */
  async steer(id: string, message: string, options?: CallOptions): Promise<void> {
    await this.#http.act(route`/tasks/${id}/messages`, { message }, options);
  }

  fork(id: string, input: ForkInput = {}, options?: CreateOptions): Promise<Task> {
    return this.#http.create(route`/tasks/${id}/fork`, input, options);
  }

  bulk(input: BulkInput, options?: CallOptions): Promise<BulkResult> {
    return this.#http.act("/tasks/bulk", input, { timeoutMs: 600_000, ...options });
  }

  delete(id: string, options?: CallOptions): Promise<void> {
    return this.#http.delete(route`/tasks/${id}`, options);
  }

  createToken(id: string, input: ReadTokenInput = {}, options?: CreateOptions): Promise<ReadToken> {
    return this.#http.create(route`/tasks/${id}/tokens`, input, options);
  }
}
