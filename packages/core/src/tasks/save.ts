import { toJson } from "@taskherd/engine/storable";
import type { Tx } from "../core.ts";
import { idsIn, statement } from "../db/sql.ts";
import { writeTaskNotices } from "../outbox/task-notices.ts";
import { announce } from "./announce.ts";
import { recheckGates } from "./gates.ts";
import { type LockedTask, lockTasks } from "./locked.ts";
import { freePermits, grantPermits } from "./permits.ts";

export const WAKE_CHORE = "wake-tasks";

const COLUMNS = `status, epoch, seq, worker_id, claimed_at, losses, inbox, waits, gate, wake_at, pending, waiting_on,
  running_ms, result, output, error_code, error_message, updated_at, finished_at, permits`;

/** Below zero, so that started tasks go first, and rising, so that they go in the order in which they woke. */
const CONTINUING_TURN = `(extract(epoch from taskherd_now()) * 1000)::bigint - ${Number.MAX_SAFE_INTEGER}`;

const SAVE = statement(
  "save_tasks",
  `with saved as (
    update tasks t set (${COLUMNS}, turn) = (${COLUMNS.replace(/\w+/g, "r.$&")}, case
      when r.status <> 'queued' or t.status = 'queued' then t.turn
      when t.started_at is not null then ${CONTINUING_TURN}
      else taskherd_next_turn(t.user_id, t.queue, t.priority) + r.place end)
    from (
      select *, row_number() over (partition by user_id, status order by id) - 1 as place
      from json_populate_recordset(null::tasks, $1)
    ) r where t.id = r.id and t.id = any(${idsIn("$2")})
  )
  insert into journal (task_id, user_id, seq, type, data)
  select * from json_to_recordset($3) as e(task_id uuid, user_id uuid, seq int, type text, data json)`,
);

/** Stores changed tasks with all that follows from it: permits pass on, parents hear, notices go into the outbox. */
export async function saveTasks(tx: Tx, tasks: readonly LockedTask[]): Promise<void> {
  if (tasks.length === 0) return;
  const moved = tasks.filter(({ row, before }) => row.epoch !== before.epoch);
  const freed = await freePermits(tx, moved);
  await grantPermits(tx, moved);
  const entries = tasks.flatMap(({ row, before, appended }) =>
    appended.map(({ type, data }, index) => ({
      task_id: row.id,
      user_id: row.user_id,
      seq: before.seq + index + 1,
      type,
      data,
    })),
  );
  await tx.run(SAVE, [toJson(tasks.map(({ row }) => row)), tasks.map(({ row }) => row.id), toJson(entries)]);
  spreadNews(tx, tasks, moved);

  const noticed = moved.filter(
    (task) => task.row.notifies && (task.hasEnded || task.appended.at(-1)?.type === "task.paused"),
  );
  if (noticed.length > 0) await writeTaskNotices(tx, noticed);
  await tellParents(
    tx,
    moved.filter((task) => task.hasEnded),
  );
  // A gate can open between a task's decision to wait at it and this commit.
  const gated = moved.filter(({ row, before }) => row.gate && before.status === "running");
  await recheckGates(tx, [...freed, ...gated.map(({ row }) => ({ user_id: row.user_id, gate: row.gate as string }))]);
}

function spreadNews(tx: Tx, tasks: readonly LockedTask[], moved: readonly LockedTask[]): void {
  announce(
    tx,
    moved.map(({ row }) => row),
  );
  tx.afterCommit(() => {
    for (const { row, before, now } of tasks) {
      if (row.epoch === before.epoch && row.seq > before.seq) tx.hints.send(row.id, { type: "task.appended" });
      if (row.wake_at) tx.wakeups.setAlarm(WAKE_CHORE, Date.parse(row.wake_at) - Date.parse(now));
    }
  });
}

async function tellParents(tx: Tx, ended: LockedTask[]): Promise<void> {
  const children = new Map<string, LockedTask["row"][]>();
  for (const { row } of ended) {
    if (row.parent_id && !children.get(row.parent_id)?.push(row)) children.set(row.parent_id, [row]);
  }
  const wanted = [...children].map(([id, [first]]) => ({ id, user_id: first?.user_id as string }));
  const parents = (await lockTasks(tx, wanted)).filter((parent) => !parent.hasEnded);
  for (const parent of parents) parent.hearOfChildren(children.get(parent.row.id) ?? []);
  await saveTasks(tx, parents);
}
