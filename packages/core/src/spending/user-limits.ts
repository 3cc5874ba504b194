import { toJson } from "@taskherd/engine/storable";
import { sql } from "kysely";
import type { Tx } from "../core.ts";
import { isAny } from "../db/sql.ts";
import { RUNNING_PERMIT } from "../tasks/draft.ts";
import { openGate, recheckGates } from "../tasks/gates.ts";
import { lockTasks, lockUsers } from "../tasks/locked.ts";
import { gateOfPermit } from "../tasks/permits.ts";
import { saveTasks } from "../tasks/save.ts";
import { readLimits } from "../users/limits.ts";
import { ACCOUNT_KEY, PERIOD_START, userAccounts } from "./accounts.ts";
import { gateOfAccount } from "./verdict.ts";

const PERIODS = ["day", "month"] as const;
const PAGE = 1000;

/** Makes a user's limits, just changed in this transaction, hold for the tasks and the spending that already exist. */
export async function applyLimits(tx: Tx, userId: string): Promise<void> {
  await lockUsers(tx, [userId]);
  const limits = await readLimits(tx, userId);
  await limitRunning(tx, userId, limits.max_running);
  // Nothing is charged to a period while it has no limit, so it starts from the ledger.
  await sql`
    insert into accounts (user_id, kind, key, cost_usd)
    select user_id, kind, ${sql.raw(ACCOUNT_KEY)}, (
      select coalesce(sum(cost_usd::numeric), 0) from usage u
      where u.user_id = w.user_id and minute >= ${sql.raw(PERIOD_START)} at time zone 'UTC')
    from json_to_recordset(${toJson(userAccounts(userId, limits))}) as w(user_id uuid, kind text, key text)
    on conflict (user_id, kind, key) do update set cost_usd = excluded.cost_usd`.execute(tx.db);
  await recheckGates(
    tx,
    PERIODS.map((kind) => ({ user_id: userId, gate: gateOfAccount({ kind }) })),
  );
}

/** A task that is running goes on, and comes under the new limit once it has paused or waited. */
async function limitRunning(tx: Tx, userId: string, limit: number | null | undefined): Promise<void> {
  const needs = sql`json_array_elements(permits) as need`;
  const added = toJson(limit ? [{ key: RUNNING_PERMIT, limit }] : []);
  const { rows } = await sql<{ id: string; user_id: string; status: string }>`
    with changed as (
      update tasks set permits = (
        select coalesce(jsonb_agg(need) filter (where need ->> 'key' <> ${RUNNING_PERMIT}), '[]') || ${added}::jsonb from ${needs})
      where user_id = ${userId} and status in ('queued', 'running', 'paused', 'waiting') and kind <> 'chat'
        and (select (need ->> 'limit')::float8 from ${needs} where need ->> 'key' = ${RUNNING_PERMIT})
          is distinct from ${limit ?? null}
      returning id, user_id, status
    ) select * from changed where status = 'queued' order by id`.execute(tx.db);

  const ids = rows.map(({ id }) => id);
  await tx.db.deleteFrom("permits").where(isAny("task_id", ids)).where("key", "=", RUNNING_PERMIT).execute();
  await parkBeyondLimit(tx, rows);
  await openGate(tx, { user_id: userId, gate: gateOfPermit(RUNNING_PERMIT) });
}

/** Queued tasks ask for their permits again. */
async function parkBeyondLimit(tx: Tx, queued: { id: string; user_id: string }[]): Promise<void> {
  while (queued.length > 0) {
    const tasks = await lockTasks(tx, queued.splice(0, PAGE));
    for (const task of tasks) task.requeue();
    await saveTasks(tx, tasks);
  }
}
