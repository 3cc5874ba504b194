import { hasEnded, type Pending, type TaskStatus, type WaitingOn } from "@taskherd/contract/tasks";
import type { Ending, Entry, Wait } from "@taskherd/engine/journal";
import type { Tx } from "../core.ts";
import type { StoredWait, TaskRow } from "../db/schema/tasks.ts";
import { asId, idsIn, statement } from "../db/sql.ts";
import { type Owner, ownedBy } from "../owner.ts";
import { noSuchTask } from "./read.ts";

// Users share 1,024 locks, or workers that each lock a page of users at once could fill Postgres's lock table.
const LOCK_USERS = statement(
  "lock_users",
  "select pg_advisory_xact_lock(1, key) from (select distinct hashtext(id) & 1023 as key from unnest($1::text[]) as id order by 1) as keys",
);
const LOCK_TASKS = statement<TaskRow & { now: string }>(
  "lock_tasks",
  `select *, taskherd_now() as now from tasks where id = any(${idsIn("$1")}) order by id for no key update`,
);

/**
 * Comes before any lock on a task's row. Parents, children, permits and gates never cross users, so whoever holds
 * this may lock that user's tasks in any order. Plain steps and claims skip locked rows and never take it.
 */
export async function lockUsers(tx: Tx, userIds: readonly string[]): Promise<void> {
  const fresh = [...new Set(userIds)].filter((id) => !tx.lockedUsers.has(id));
  if (fresh.length > 0) await tx.run(LOCK_USERS, [fresh]);
  for (const id of fresh) tx.lockedUsers.add(id);
}

/** In order of id. Change them through their methods, and `saveTasks` before locking any of them again. */
export async function lockTasks(tx: Tx, tasks: readonly Pick<TaskRow, "id" | "user_id">[]): Promise<LockedTask[]> {
  if (tasks.length === 0) return [];
  await lockUsers(
    tx,
    tasks.map((task) => task.user_id),
  );
  const rows = await tx.run(LOCK_TASKS, [tasks.map((task) => task.id)]);
  return rows.map(({ now, ...row }) => new LockedTask(row, now));
}

export async function lockOwnTask(tx: Tx, owner: Owner, id: string): Promise<LockedTask> {
  const found = await tx.db
    .selectFrom("tasks")
    .select(["id", "user_id"])
    .where("id", "=", asId(id))
    .where(ownedBy(owner))
    .execute();
  const [task] = await lockTasks(tx, found);
  if (!task) throw noSuchTask(id);
  return task;
}

export type Closing = Ending | { status: "cancelled" };

export function entryOfEnding({ status, ...data }: Closing): Entry {
  return { type: `task.${status}`, data } as Entry;
}

export function columnsOfEnding(
  ending: Closing,
): Pick<TaskRow, "status" | "result" | "output" | "error_code" | "error_message"> {
  const { result = null, output = null } = ending.status === "cancelled" ? {} : ending;
  const error = ending.status === "failed" ? ending.error : undefined;
  return {
    status: ending.status,
    result,
    output,
    error_code: error?.code ?? null,
    error_message: error?.message ?? null,
  };
}

/** A task's row under lock, and every way in which its status can change, but for a claim and a plain ending. */
export class LockedTask {
  readonly row: TaskRow;
  /** By the database's clock. */
  readonly now: string;
  /** The row as it is stored. */
  readonly before: Readonly<TaskRow>;
  /** Entries that are not stored yet. */
  readonly appended: Entry[] = [];

  constructor(row: TaskRow, now: string) {
    this.before = row;
    this.row = { ...row };
    this.now = now;
  }

  get hasEnded(): boolean {
    return hasEnded(this.row.status);
  }

  get isSuspended(): boolean {
    return this.row.status === "paused" || this.row.status === "waiting";
  }

  append(entries: readonly Entry[]): void {
    for (const entry of entries) this.appended.push(entry);
    this.row.seq += entries.length;
  }

  /** For anyone but the holder of its claim, who alone appends while it runs. */
  tell(entry: Entry): void {
    if (this.row.status === "running") this.row.inbox = [...(this.row.inbox ?? []), entry];
    else this.append([entry]);
  }

  /** Moves the inbox into the journal. */
  takeInbox(): Entry[] {
    const inbox = this.row.inbox ?? [];
    this.row.inbox = null;
    this.append(inbox);
    return inbox;
  }

  /** `stoppedAt` is when it last ran, if that was before now. */
  requeue(stoppedAt?: string): void {
    this.#move("queued", stoppedAt);
  }

  /** Waits that it had before keep their ids and their deadlines. */
  suspend(due: readonly { key: string; on: Wait }[], pauseTimeoutSeconds?: number): void {
    const earlier = new Map(this.row.waits?.map((wait) => [wait.key, wait]));
    const waits = due.map(({ key, on }, index): StoredWait => {
      const kept = earlier.get(key);
      if (kept?.on.kind === on.kind) return { ...kept, on };
      return { key, on, id: `${this.row.seq}-${index}`, until: this.#deadlineOf(on, pauseTimeoutSeconds) };
    });
    const [pending] = waits.flatMap(pendingOf);
    const soonest = waits.reduce((a, b) => (b.until && (!a.until || b.until < a.until) ? b : a));
    this.#move(pending ? "paused" : "waiting");
    const gate = waits.map(({ on }) => ("gate" in on ? on.gate : undefined)).find(Boolean);
    Object.assign(this.row, { waits, wake_at: soonest.until ?? null, gate: gate ?? null });
    if (pending) {
      this.row.pending = pending;
      // A task that woke for another branch is still asking the same question.
      if (![...earlier.values()].some((wait) => wait.id === pending.id && wait.shown))
        this.append([{ type: "task.paused", data: { pending } }]);
      for (const wait of waits) if (wait.id === pending.id) wait.shown = true;
    } else {
      this.row.waiting_on = waitingOnOf(soonest);
      if (this.row.started_at) this.append([{ type: "task.waiting", data: { waiting_on: this.row.waiting_on } }]);
    }
  }

  /** Ends the waits that match, and wakes the task if there were any. A person's wait ends unanswered. */
  endWaits(matches: (wait: StoredWait) => boolean): void {
    for (const { key, on } of this.#dropWaits(matches)) {
      if (on.kind === "person") this.tell({ type: "task.resumed", data: { key, timed_out: true } });
      else if (this.row.started_at) this.tell({ type: "wait.ended", data: { key } });
    }
  }

  answer(entry: Extract<Entry, { type: "task.resumed" }>): void {
    this.append([entry]);
    this.#dropWaits(({ key }) => key === entry.data.key);
  }

  hearOfChildren(children: readonly Pick<TaskRow, "id" | "status">[]): void {
    for (const { id, status } of children) this.tell({ type: "child.ended", data: { id, status } });
    const ended = new Set(children.map(({ id }) => id));
    this.row.waits &&= this.row.waits.map((wait) =>
      wait.on.kind === "children"
        ? { ...wait, on: { ...wait.on, ids: wait.on.ids.filter((id) => !ended.has(id)) } }
        : wait,
    );
    this.#dropWaits(({ on }) => on.kind === "children" && on.ids.length === 0);
  }

  /** Holds back a task that was about to be queued, until its gate opens. */
  park(gate: string, detail: string): void {
    this.#move("waiting");
    Object.assign(this.row, { gate, waiting_on: { kind: "concurrency", detail } });
  }

  end(ending: Closing, stoppedAt?: string): void {
    this.#move(ending.status, stoppedAt);
    Object.assign(this.row, columnsOfEnding(ending), { waits: null, finished_at: this.now });
    this.append([entryOfEnding(ending)]);
  }

  #dropWaits(matches: (wait: StoredWait) => boolean): StoredWait[] {
    const dropped = this.row.waits?.filter(matches) ?? [];
    if (dropped.length === 0) return dropped;
    this.row.waits = this.row.waits?.filter((wait) => !matches(wait)) ?? null;
    if (this.isSuspended) this.requeue();
    return dropped;
  }

  #move(status: TaskStatus, stoppedAt = this.now): void {
    const { row } = this;
    this.takeInbox();
    if (row.claimed_at) row.running_ms += Math.max(0, Date.parse(stoppedAt) - Date.parse(row.claimed_at));
    Object.assign(row, { status, epoch: this.before.epoch + 1, updated_at: this.now });
    Object.assign(row, {
      worker_id: null,
      claimed_at: null,
      gate: null,
      wake_at: null,
      pending: null,
      waiting_on: null,
    });
  }

  #deadlineOf(on: Wait, pauseTimeoutSeconds: number | undefined): string | undefined {
    const after = (ms: number | undefined): string | undefined =>
      ms === undefined ? undefined : new Date(Date.parse(this.now) + Math.ceil(ms)).toISOString();
    if (on.kind === "children") return undefined;
    if (on.kind === "person") return after(pauseTimeoutSeconds && pauseTimeoutSeconds * 1000);
    return on.until ? new Date(on.until).toISOString() : after(on.for_ms);
  }
}

const pendingOf = ({ id, on, until }: StoredWait): Pending[] =>
  on.kind === "person" ? [{ id, ...on.ask, expires_at: until }] : [];

function waitingOnOf({ on, until }: StoredWait): WaitingOn {
  if (on.kind === "children" || on.kind === "person") return { kind: "children", detail: "its subtasks" };
  return { kind: on.kind, until, detail: on.detail };
}
