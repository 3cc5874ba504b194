import type { Task } from "@taskherd/contract/tasks";
import type { Entry, TaskSpec } from "@taskherd/engine/journal";
import type { Core } from "../core.ts";
import type { TaskRow } from "../db/schema/tasks.ts";
import { asId, idsIn, statement } from "../db/sql.ts";
import { type ApiError, notFound } from "../errors.ts";
import { type Owner, owns } from "../owner.ts";
import { viewOf } from "./view.ts";

export type FullRow = TaskRow & { spec: TaskSpec; claim_ms: number | null };
export type StoredEntry = Entry & { seq: number; at: string };

/** How long the current claim has lasted. The row's `running_ms` holds only the claims that are over. */
export const CLAIM_MS = "(extract(epoch from taskherd_now() - claimed_at) * 1000)::bigint";

const READ = statement<FullRow>(
  "read_tasks",
  `select t.*, (select spec from task_specs s where s.id = t.id), ${CLAIM_MS} as claim_ms
  from tasks t where id = any(${idsIn("$1")})`,
);
const READ_JOURNAL = statement<StoredEntry>(
  "read_journal",
  "select seq, type, at, data from journal where task_id = $1 and seq > $2 order by seq limit $3",
);
const REPLAY = statement<Entry>(
  "replay_journal",
  "select type, data from journal where task_id = $1 and seq > $2 order by seq",
);

export const noSuchTask = (id: string): ApiError => notFound(`There is no task "${id}".`);

const viewOfFull = (row: FullRow): Task =>
  viewOf(row.claim_ms ? { ...row, running_ms: row.running_ms + row.claim_ms } : row, row.spec);

/** Whoever owns them, in no particular order. */
export const readRows = async (core: Core, ids: readonly string[]): Promise<FullRow[]> =>
  ids.length > 0 ? core.run(READ, [ids]) : [];

export const readTasks = async (core: Core, ids: readonly string[]): Promise<Task[]> =>
  (await readRows(core, ids)).map(viewOfFull);

export async function getRow(core: Core, owner: Owner, id: string): Promise<FullRow> {
  const [row] = await readRows(core, [asId(id)]);
  if (!row || !owns(owner, row)) throw noSuchTask(id);
  return row;
}

export const getTask = async (core: Core, owner: Owner, id: string): Promise<Task> =>
  viewOfFull(await getRow(core, owner, id));

/** The caller has checked who owns the task. */
export const readEvents = (core: Core, taskId: string, afterSeq: number, limit: number): Promise<StoredEntry[]> =>
  core.run(READ_JOURNAL, [taskId, afterSeq, limit]);

export const readJournal = (core: Core, taskId: string, afterSeq = 0): Promise<Entry[]> =>
  core.run(REPLAY, [taskId, afterSeq]);

const GOES_ON = statement("goes_on", "select from tasks where id = $1 and (finished_at is null or seq > $2)");

/** Whether no entry will ever follow `seq`. */
export const isOverAt = async (core: Core, taskId: string, seq: number): Promise<boolean> =>
  (await core.run(GOES_ON, [taskId, seq])).length === 0;
