import type { BulkInput, BulkResult } from "@taskherd/contract/task-admin";
import { hasEnded, type TaskFilter, taskStatus } from "@taskherd/contract/tasks";
import type { TaskSpec } from "@taskherd/engine/journal";
import { type SelectQueryBuilder, sql } from "kysely";
import { databaseNow } from "../clock.ts";
import { type Core, type Tx, transact } from "../core.ts";
import type { Tables } from "../db/tables.ts";
import { ApiError } from "../errors.ts";
import type { Owner } from "../owner.ts";
import { cancelTasks, deleteTasks } from "./control.ts";
import type { Draft } from "./draft.ts";
import { type Condition, matches } from "./filter.ts";
import { draftFork, storeForks } from "./fork.ts";
import { findTasks } from "./list.ts";
import { type LockedTask, lockTasks } from "./locked.ts";
import { readRows } from "./read.ts";
import { NO_PARENT_WAITS } from "./retention.ts";

/** Each batch holds its users' locks, so it is small enough not to stall their running tasks. */
const BATCH = 200;
const SHOWN_REFUSALS = 20;

type Refusal = NonNullable<BulkResult["refused"]>[number];

/** The filter, narrowed to the tasks that exist by now and that the action can apply to. */
function narrowed({ action, filter: given }: BulkInput, now: string): TaskFilter {
  const filter: TaskFilter = action === "retry" ? { status: ["failed", "cancelled"], retried: false, ...given } : given;
  const status = (filter.status ?? taskStatus.options).filter((each) => hasEnded(each) === (action !== "cancel"));
  const end = Math.min(Date.parse(now) + 1, filter.created_before ? Date.parse(filter.created_before) : Infinity);
  return { ...filter, status, created_before: new Date(end).toISOString() };
}

/**
 * A parent's retry starts again the subtasks that it still needs, so retrying those too would do their work twice.
 * Either the parent or its fork may have been deleted.
 */
const noParentRetried = (owner: Owner, filter: TaskFilter): Condition => sql`(tasks.parent_id is null or not (
  exists (select from tasks p where p.id = tasks.parent_id and p.retried)
  or exists (select from tasks f where f.forked_from = tasks.parent_id)
  or exists (select from (select tasks.parent_id as wanted) child, tasks where id = wanted and ${matches(owner, filter)})))`;

async function retry(tx: Tx, tasks: LockedTask[]): Promise<Refusal[]> {
  const rows = await readRows(tx, idsOf(tasks));
  const specs = new Map(rows.map(({ id, spec }) => [id, spec]));
  const drafts: Draft[] = [];
  const refusals: Refusal[] = [];
  for (const task of tasks) {
    try {
      drafts.push(await draftFork(tx, task, specs.get(task.row.id) as TaskSpec));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      refusals.push({ id: task.row.id, message: error.message });
    }
  }
  await storeForks(tx, drafts);
  return refusals;
}

const idsOf = (tasks: LockedTask[]): string[] => tasks.map(({ row }) => row.id);

async function apply(tx: Tx, action: BulkInput["action"], tasks: LockedTask[]): Promise<Refusal[]> {
  if (action === "retry") return retry(tx, tasks);
  await (action === "cancel" ? cancelTasks(tx, tasks) : deleteTasks(tx, idsOf(tasks)));
  return [];
}

/** Acts on the tasks that exist when it begins, oldest first, so that a parent is cancelled before it hears of its children. */
export async function actOnTasks(core: Core, owner: Owner, input: BulkInput): Promise<BulkResult> {
  const filter = narrowed(input, await databaseNow(core));
  if (filter.status?.length === 0) return { count: 0, dry_run: input.dry_run ?? false };
  const targets = ({ db }: Core, ids?: string[]): SelectQueryBuilder<Tables, "tasks", object> =>
    db
      .selectFrom("tasks")
      .where(matches(owner, { ...filter, ids: ids ?? filter.ids }))
      .$if(input.action === "delete", (query) => query.where(NO_PARENT_WAITS))
      .$if(input.action === "retry" && !filter.parent_id, (query) => query.where(noParentRetried(owner, filter)));
  if (input.dry_run) {
    const { count } = await targets(core).select(sql<number>`count(*)`.as("count")).executeTakeFirstOrThrow();
    return { count, dry_run: true };
  }
  const result: BulkResult = { count: 0, dry_run: false };
  let cursor: string | undefined;
  do {
    const page = await findTasks(core, owner, filter, {
      limit: BATCH,
      cursor,
      order: "oldest",
    });
    const { count, refusals } = await transact(core, async (tx) => {
      const locked = await lockTasks(tx, page.data);
      // Another request may have got there first.
      const still = await targets(tx, idsOf(locked)).select("id").execute();
      const ids = new Set(still.map(({ id }) => id));
      const tasks = locked.filter(({ row }) => ids.has(row.id));
      return { count: tasks.length, refusals: await apply(tx, input.action, tasks) };
    });
    result.count += count - refusals.length;
    if (refusals.length > 0) result.refused = [...(result.refused ?? []), ...refusals].slice(0, SHOWN_REFUSALS);
    cursor = page.next_cursor ?? undefined;
  } while (cursor);
  return result;
}
