import { toJson } from "@taskherd/engine/storable";
import { sql } from "kysely";
import type { Tx } from "../core.ts";
import type { PermitNeed, TaskRow } from "../db/schema/tasks.ts";
import { isAny } from "../db/sql.ts";
import type { LockedTask } from "./locked.ts";

export interface Gate {
  user_id: string;
  gate: string;
}

type Holder = Pick<TaskRow, "id" | "user_id">;

/** Begins the keys that a task holds alone, and only for the length of a call. */
export const CALL_PERMIT = "call:";

const PERMIT_GATE = "permit:";
export const gateOfPermit = (key: string): string => PERMIT_GATE + key;
export const permitOfGate = (gate: string | null): string | undefined =>
  gate?.startsWith(PERMIT_GATE) ? gate.slice(PERMIT_GATE.length) : undefined;

/** Gives each task that is entering its queue all of its permits, or else parks it at the first that is taken. */
export async function grantPermits(tx: Tx, moved: readonly LockedTask[]): Promise<void> {
  const asking = moved.filter(
    ({ row, before }) => row.status === "queued" && before.status !== "running" && row.permits,
  );
  const refusals = await grant(
    tx,
    asking.map((task) => ({ holder: task.row, needs: needsOf(task) })),
  );
  for (const [index, task] of asking.entries()) {
    const need = refusals[index];
    if (need)
      task.park(
        gateOfPermit(need.key),
        `a free place under "${need.key.replace(/^(key|call):/, "")}" (limit ${need.limit})`,
      );
  }
}

/** For tasks that are about to be stored. Gives the ids of those that got all their permits. */
export async function grantToNew(tx: Tx, rows: readonly (Holder & Pick<TaskRow, "permits">)[]): Promise<Set<string>> {
  const refusals = await grant(
    tx,
    rows.map((row) => ({ holder: row, needs: row.permits ?? [] })),
  );
  return new Set(rows.filter((_, index) => !refusals[index]).map(({ id }) => id));
}

/** For a running task that needs a `CALL_PERMIT` key. The caller holds the user's lock. */
export async function tryPermit(tx: Tx, holder: Holder, key: string): Promise<boolean> {
  const [refusal] = await grant(tx, [{ holder, needs: [{ key, limit: 1 }] }]);
  return refusal === undefined;
}

/**
 * Takes their permits from tasks that have stopped, and gives the gates at which others may now pass. A task that
 * goes from a worker straight back to its queue loses only those of its calls.
 */
export function freePermits(tx: Tx, moved: readonly LockedTask[]): Promise<Gate[]> {
  const stopped = moved.filter(
    ({ row, before }) => row.permits && (row.status !== "queued" || before.status === "running"),
  );
  const kept = stopped.flatMap(({ row }) =>
    (row.permits ?? []).flatMap((need) =>
      row.status === "queued" || (row.status === "waiting" && need.keptWhileWaiting) ? [`${row.id} ${need.key}`] : [],
    ),
  );
  return dropPermits(
    tx,
    stopped.map(({ row }) => row.id),
    sql`task_id || ' ' || key <> all(${kept})`,
  );
}

export const freePermit = (tx: Tx, taskId: string, key: string): Promise<Gate[]> =>
  dropPermits(tx, [taskId], sql`key = ${key}`);

async function dropPermits(tx: Tx, taskIds: string[], which: ReturnType<typeof sql>): Promise<Gate[]> {
  if (taskIds.length === 0) return [];
  const drop = tx.planned.deleteFrom("permits").where(isAny("task_id", taskIds)).where(which.$castTo<boolean>());
  const dropped = await drop.returning(["user_id", "key"]).execute();
  return dropped.map(({ user_id, key }) => ({ user_id, gate: gateOfPermit(key) }));
}

/** A task that waited for a key in mid-run gets that one too, so that it cannot lose its turn. */
function needsOf({ row, before }: LockedTask): PermitNeed[] {
  const needs = row.permits ?? [];
  const key = permitOfGate(before.gate);
  return key?.startsWith(CALL_PERMIT) ? [...needs, { key, limit: 1 }] : needs;
}

/** In order, all of a holder's needs or none. Gives, for each, the need that could not be met. */
async function grant(tx: Tx, requests: { holder: Holder; needs: PermitNeed[] }[]): Promise<(PermitNeed | undefined)[]> {
  const wanted = requests.flatMap(({ holder, needs }) => needs.map(({ key }) => ({ user_id: holder.user_id, key })));
  if (wanted.length === 0) return [];
  const { rows } = await sql<{ user_id: string; key: string; taken: number; ours: string[] | null }>`
    select w.user_id, w.key, held.* from (select distinct * from json_to_recordset(${toJson(wanted)}) as r(user_id uuid, key text)) w,
    lateral (
      select count(*) as taken, array_agg(task_id::text) filter (where ${isAny(
        "task_id",
        requests.map(({ holder }) => holder.id),
      )}) as ours
      from permits p where (p.user_id, p.key) = (w.user_id, w.key)
    ) held`.execute(tx.planned);
  const keys = new Map(rows.map((row) => [`${row.user_id} ${row.key}`, row]));
  const granted: { user_id: string; key: string; task_id: string }[] = [];
  const refusals = requests.map(({ holder: { id, user_id }, needs }) => {
    const stateOf = ({ key }: PermitNeed): (typeof rows)[number] =>
      keys.get(`${user_id} ${key}`) as (typeof rows)[number];
    const lacking = needs.filter((need) => !stateOf(need).ours?.includes(id));
    const refusal = lacking.find((need) => stateOf(need).taken >= need.limit);
    for (const need of refusal ? [] : lacking) {
      stateOf(need).taken++;
      granted.push({ user_id, key: need.key, task_id: id });
    }
    return refusal;
  });
  if (granted.length > 0) {
    await sql`insert into permits select * from json_populate_recordset(null::permits, ${toJson(granted)})`.execute(
      tx.planned,
    );
  }
  return refusals;
}
