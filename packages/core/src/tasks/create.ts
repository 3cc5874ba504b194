import type { Task } from "@taskherd/contract/tasks";
import { toJson } from "@taskherd/engine/storable";
import { type Core, type Tx, transact } from "../core.ts";
import { type Created, claimKeys } from "../db/idempotency.ts";
import type { TaskRow } from "../db/schema/tasks.ts";
import { statement } from "../db/sql.ts";
import { openBudgets } from "../spending/budgets.ts";
import { announce } from "./announce.ts";
import { copyJournals } from "./copy-journal.ts";
import type { Draft } from "./draft.ts";
import { lockTasks, lockUsers } from "./locked.ts";
import { grantToNew } from "./permits.ts";
import { readTasks } from "./read.ts";
import { saveTasks } from "./save.ts";
import { viewOf } from "./view.ts";
import { searchableWords } from "./words.ts";

export interface Submission {
  draft: Draft;
  /** With the body that a repeat must match. */
  idempotency?: { key: string; body: unknown };
}

const INSERT = statement<{ now: string }>(
  "insert_tasks",
  `with drafts as materialized (
    select * from rows from (json_to_recordset($1) as (
      id uuid, user_id uuid, kind text, trigger text, queue text, priority smallint, depth smallint, parent_id uuid,
      forked_from uuid, cronjob_id uuid, session_id uuid, metadata_hash uuid, notifies boolean, permits json,
      model text, status text, spec json, metadata jsonb, words tsvector)) with ordinality
  ), specs as (
    insert into task_specs (id, user_id, spec, metadata, words) select id, user_id, spec, metadata, words from drafts
  ), labels as (
    insert into task_labels
    select taskherd_label(key, value), taskherd_now(), id, user_id from drafts, jsonb_each_text(metadata) where value is not null
  ), inserted as (
    insert into tasks (id, user_id, kind, trigger, queue, priority, depth, parent_id, forked_from, cronjob_id,
      session_id, metadata_hash, notifies, permits, model, status, turn)
    select id, user_id, kind, trigger, queue, priority, depth, parent_id, forked_from, cronjob_id,
      session_id, metadata_hash, notifies, permits, model, status,
      taskherd_next_turn(user_id, queue, priority) - 1
        + row_number() over (partition by user_id, queue, priority order by ordinality)
    from drafts
  ) select taskherd_now() as now`,
);

const UNSTARTED = { steps: 0, running_ms: 0, input_tokens: 0, cached_tokens: 0, output_tokens: 0, cost_usd: 0 };

const startsNow = ({ spec, journal }: Draft): boolean => !spec.run_at && !journal;
/** Whether the task can go straight into its queue, in one statement. */
const isPlain = (draft: Draft): boolean => !draft.row.permits?.length && startsNow(draft);

/** Stores all or none, and gives the tasks in order. */
export async function storeTasks(core: Core, drafts: Draft[]): Promise<Task[]> {
  if (drafts.length === 0) return [];
  await openBudgets(core, drafts);
  if (drafts.every(isPlain)) return insert(core, drafts);
  return transact(core, async (tx) => {
    const special = drafts.filter((draft) => !isPlain(draft));
    await lockUsers(
      tx,
      special.map(({ row }) => row.user_id),
    );
    const permitted = await grantToNew(
      tx,
      special.filter(startsNow).map(({ row }) => row),
    );
    const held = special.filter(({ row }) => !permitted.has(row.id));
    const tasks = await insert(tx, drafts, new Set(held));
    await copyJournals(
      tx,
      held.flatMap(({ row }) => (row.forked_from ? [row.id] : [])),
    );
    const admitted = await admit(tx, held);
    return tasks.map((task) => admitted.get(task.id) ?? task);
  });
}

/** As `storeTasks`, but a repeated idempotency key gives the task that it first made. */
export async function submitTasks(core: Core, submissions: Submission[]): Promise<Created<Task>[]> {
  const keyed = submissions.flatMap(({ draft: { row }, idempotency }) =>
    idempotency ? [{ ...idempotency, userId: row.user_id, id: row.id }] : [],
  );
  const drafts = submissions.map(({ draft }) => draft);
  if (keyed.length === 0) return (await storeTasks(core, drafts)).map((value) => ({ value, created: true }));
  return transact(core, async (tx) => {
    const firsts = await claimKeys(tx, "tasks", keyed);
    const repeats = new Map(
      keyed.flatMap(({ id }, index) => (firsts[index] === id ? [] : [[id, firsts[index] as string]])),
    );
    const stored = await storeTasks(
      tx,
      drafts.filter(({ row }) => !repeats.has(row.id)),
    );
    const earlier = await readTasks(tx, [...repeats.values()]);
    const byId = new Map([...stored, ...earlier].map((task) => [task.id, task]));
    return drafts.map(({ row: { id } }) => ({
      value: byId.get(repeats.get(id) ?? id) as Task,
      created: !repeats.has(id),
    }));
  });
}

async function insert(core: Core, drafts: Draft[], held?: Set<Draft>): Promise<Task[]> {
  const rows = drafts.map((draft) => {
    const status = held?.has(draft) ? ("waiting" as const) : ("queued" as const);
    return {
      ...draft.row,
      status,
      spec: draft.spec,
      metadata: draft.spec.metadata,
      words: searchableWords(draft.spec),
    };
  });
  const [{ now } = { now: "" }] = await core.run(INSERT, [toJson(rows)]);
  announce(core, rows);
  return rows.map((row) => viewOf({ ...UNSTARTED, ...row, created_at: now, updated_at: now } as TaskRow, row.spec));
}

/** New tasks that have a start time or a history, or that lack a permit, take the same way into the queue as woken ones. */
async function admit(tx: Tx, drafts: Draft[]): Promise<Map<string, Task>> {
  const byId = new Map(drafts.map((draft) => [draft.row.id, draft]));
  const tasks = await lockTasks(
    tx,
    drafts.map(({ row }) => row),
  );
  for (const task of tasks) {
    const { spec, journal = [] } = byId.get(task.row.id) as Draft;
    task.append(journal);
    const until = spec.run_at && new Date(spec.run_at).toISOString();
    if (until && until > task.now)
      task.suspend([{ key: "run_at", on: { kind: "time", until, detail: "its start time" } }]);
    else task.requeue();
  }
  await saveTasks(tx, tasks);
  return new Map(tasks.map(({ row }) => [row.id, viewOf(row, (byId.get(row.id) as Draft).spec)]));
}
