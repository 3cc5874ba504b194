import { toJson } from "@taskherd/engine/storable";
import { sql } from "kysely";
import type { Tx } from "../core.ts";
import { statement } from "../db/sql.ts";
import type { Source } from "./transcript.ts";
import { markOf } from "./words.ts";

export interface IndexRow {
  at: string;
  user_id: string;
  ref: string;
  session_id: string | null;
  first_seq?: number;
  last_seq?: number;
  exact: boolean;
  source: Source;
  roles: string;
  vector: string;
}

/** Whoever indexes tasks holds this, so that no passage is stored twice, or after its task has been deleted. */
const TASKS_LOCK = "3, 0";
const TRY_LOCK = statement<{ locked: boolean }>(
  "lock_index",
  `select pg_try_advisory_xact_lock(${TASKS_LOCK}) as locked`,
);

const INSERT = statement(
  "insert_index_rows",
  "insert into search_index select * from json_populate_recordset(null::search_index, $1)",
);

export async function storeIndexRows(tx: Tx, rows: readonly IndexRow[]): Promise<void> {
  const marked = rows.map(({ vector, ...row }) => {
    return { ...row, words: `${markOf(row.user_id)} ${row.session_id ? markOf(row.session_id) : ""} ${vector}` };
  });
  await tx.run(INSERT, [toJson(marked)]);
}

export const tryLockTaskIndex = async (tx: Tx): Promise<boolean> => (await tx.run(TRY_LOCK, []))[0]?.locked === true;

export async function lockTaskIndex(tx: Tx): Promise<void> {
  await sql`select pg_advisory_xact_lock(${sql.raw(TASKS_LOCK)})`.execute(tx.db);
}

export async function unindexTasks(tx: Tx, ids: readonly string[]): Promise<void> {
  await sql`select pg_advisory_xact_lock_shared(${sql.raw(TASKS_LOCK)})`.execute(tx.db);
  await sql`delete from search_index where ref = any(${ids}::uuid[]) and last_seq is not null`.execute(tx.db);
}
