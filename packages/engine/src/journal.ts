import type { Json, JsonObject } from "@taskherd/contract/json";
import type { Pending, ResumeInput, TaskError, TaskInput, WaitingOn } from "@taskherd/contract/tasks";
import type { ModelFailure, ModelReply } from "./model.ts";

/** What a task was asked to do, with the defaults of that moment filled in. It never changes. */
export interface TaskSpec extends TaskInput {
  max_steps: number;
  max_duration_seconds: number;
  /** What the feature that made the task adds for its own use. Not shown by the API. */
  internal?: JsonObject;
}

export type Wait =
  | ({ kind: "person" } & {
      ask: Omit<Pending, "id" | "expires_at"> /** Resuming must say retry or skip. */;
      choose?: true;
    })
  | { kind: "children"; ids: string[] }
  | (Omit<WaitingOn, "kind"> & {
      kind: "time" | "provider" | "budget" | "concurrency";
      /** Instead of `until`: counted by the database's clock from the moment that the task suspends. */
      for_ms?: number;
      /** A name by which others can end this wait. For `concurrency`, the key of a permit with a limit of one. */
      gate?: string;
    });

export type Ending =
  | { status: "completed"; result: string; output?: Json /** Notifies nobody. */; silent?: true }
  | { status: "failed"; error: TaskError; result?: string; output?: Json };

export interface ToolResult {
  text: string;
  details?: Json;
  is_error?: true;
  /** The call was cut off and may have taken effect. */
  unknown?: true;
  /** What the handler returned, for an effect that asked for it with `state`. */
  value?: Json;
  /** The action asks to end the task. */
  ending?: Ending;
}

export type Answer = Omit<ResumeInput, "pending_id"> & { user_id?: string; timed_out?: true };

/** The data of each kind of entry. `key` ties an entry to the effect that it belongs to. */
export interface EntryData {
  "task.started": { worker_id: string };
  "task.continued": { worker_id: string };
  /** The claim before it ended without a release, so whatever was due may have started. */
  "task.recovered": { worker_id: string; reason: string };
  "task.released": { reason: string };
  "task.paused": { pending: Pending };
  "task.waiting": { waiting_on: WaitingOn };
  "task.resumed": { key: string } & Answer;
  "task.steered": { message: string; current_time?: string };
  /** The entries before it were copied from an ended task. */
  "task.forked": { from: string; error?: TaskError; message?: string; current_time?: string };
  "task.completed": Omit<Extract<Ending, { status: "completed" }>, "status">;
  "task.failed": Omit<Extract<Ending, { status: "failed" }>, "status">;
  "task.cancelled": Record<string, never>;
  "child.ended": { id: string; status: string };
  "wait.began": { key: string; on: Wait };
  "wait.ended": { key: string };
  "model.replied": { key: string; model: string; ms: number; aside?: true } & ModelReply;
  /** A try that failed. The next comes after `delay_ms`, or once the wait `on` has ended. */
  "model.retried": { key: string; model: string; ms: number; error: ModelFailure; delay_ms: number; on?: Wait };
  /** There will be no further try. */
  "model.failed": { key: string; model: string; ms: number; error: ModelFailure; code?: TaskError["code"] };
  "tool.finished": { key: string; name: string; ms: number } & ToolResult;
}

export type EntryOf<T extends keyof EntryData> = { type: T; data: EntryData[T] };
export type Entry = { [T in keyof EntryData]: EntryOf<T> }[keyof EntryData];

/** The kinds of entry that any task may have. A worker hands back a task with others, unless its program adds them. */
export const COMMON_ENTRIES: ReadonlySet<string> = new Set<keyof EntryData>([
  ...(["started", "continued", "recovered", "released", "paused", "waiting", "resumed"] as const).map(
    (is) => `task.${is}` as const,
  ),
  ...(["steered", "forked", "completed", "failed", "cancelled"] as const).map((is) => `task.${is}` as const),
  ...([
    "child.ended",
    "wait.began",
    "wait.ended",
    "model.replied",
    "model.retried",
    "model.failed",
    "tool.finished",
  ] as const),
]);

export const keyOf = (entry: Entry): string | undefined => (entry.data as { key?: string }).key;
