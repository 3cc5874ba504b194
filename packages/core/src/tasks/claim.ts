import type { TaskSpec } from "@taskherd/engine/journal";
import { type Core, transact } from "../core.ts";
import { IS_READY, type TaskRow } from "../db/schema/tasks.ts";
import { statement } from "../db/sql.ts";
import { defaultModel } from "../providers/choose.ts";
import { announce } from "./announce.ts";
import { release } from "./commit.ts";
import { type LockedTask, lockTasks } from "./locked.ts";
import { saveTasks } from "./save.ts";

type Column =
  | "id"
  | "user_id"
  | "kind"
  | "queue"
  | "status"
  | "depth"
  | "parent_id"
  | "session_id"
  | "cronjob_id"
  | "notifies"
  | "epoch"
  | "seq"
  | "losses"
  | "running_ms"
  | "input_tokens"
  | "output_tokens"
  | "cost_usd";

/** A task as it was at the moment of its claim. */
export interface Claimed extends Pick<TaskRow, Column> {
  spec: TaskSpec;
  worker_id: string;
  has_permits: boolean;
  started_at: string;
  claimed_at: string;
  config_version: number;
}

export type Held = Pick<TaskRow, "id" | "user_id" | "epoch">;

/** From this many lost workers on, a task runs beside no other such task, so that bystanders get clear. */
export const SUSPECT_LOSSES = 2;
const MAX_LOSSES = 5;

const CLAIM = statement<Claimed>(
  "claim",
  `with ready as materialized (
    select id, losses from tasks
    where ${IS_READY} and queue = $2 and (losses < ${SUSPECT_LOSSES} or $4)
      and exists (select from workers where id = $1 and state = 'live')
      and not exists (select from paused_queues where name = $2)
    order by priority desc, turn, id limit $3 for no key update skip locked
  ), claimed as (
    update tasks t set status = 'running', epoch = epoch + 1, seq = seq + 1, worker_id = $1, claimed_at = taskherd_now(),
      updated_at = taskherd_now(), started_at = coalesce(started_at, taskherd_now()),
      model = coalesce(model, case when kind = 'agent' then $5 end)
    where id = any(array(
      select id from ready where losses < ${SUSPECT_LOSSES} union all (select id from ready where losses >= ${SUSPECT_LOSSES} limit 1)))
    returning t.*
  ), journalled as (
    insert into journal (task_id, user_id, seq, type, data)
    select id, user_id, seq, case when turn < 0 then 'task.continued' else 'task.started' end, json_build_object('worker_id', worker_id)
    from claimed
  ), to_index as (
    insert into unindexed_tasks (id, user_id) select id, user_id from claimed
  )
  select id, user_id, kind, queue, status, depth, parent_id, session_id, cronjob_id, notifies, epoch, seq, losses, running_ms,
    input_tokens, output_tokens, cost_usd, started_at, claimed_at, worker_id, permits is not null as has_permits,
    (select spec from task_specs s where s.id = claimed.id), (select version from config) as config_version
  from claimed order by priority desc, turn, id`,
);

export async function claimTasks(
  core: Core,
  workerId: string,
  queue: string,
  count: number,
  suspectToo: boolean,
): Promise<Claimed[]> {
  const claimed = await core.run(CLAIM, [workerId, queue, count, suspectToo, defaultModel(core)]);
  announce(core, claimed);
  return claimed;
}

const HELD = statement<Held>(
  "held_tasks",
  "select id, user_id, epoch from tasks where worker_id = $1 and status = 'running'",
);

export const tasksHeldBy = (core: Core, workerId: string): Promise<Held[]> => core.run(HELD, [workerId]);

/** Hands back claims under which nothing was started. */
export const releaseClaims = (core: Core, claims: Held[], reason: string): Promise<void> =>
  takeAway(core, claims, (task) => release(task, reason));

/** Takes away claims whose calls may have started. `stoppedAt` is their holder's last sign of life. */
export function recoverClaims(core: Core, claims: Held[], reason: string, stoppedAt?: string): Promise<void> {
  return takeAway(core, claims, (task) => {
    task.append([{ type: "task.recovered", data: { worker_id: task.row.worker_id as string, reason } }]);
    const message = `${MAX_LOSSES} workers in a row were lost while they ran this task, and it got no further. The last time, ${reason}.`;
    if (++task.row.losses < MAX_LOSSES) task.requeue(stoppedAt);
    else task.end({ status: "failed", error: { code: "worker_lost", message } }, stoppedAt);
  });
}

async function takeAway(core: Core, claims: Held[], change: (task: LockedTask) => void): Promise<void> {
  if (claims.length === 0) return;
  const epochs = new Map(claims.map(({ id, epoch }) => [id, epoch]));
  await transact(core, async (tx) => {
    const tasks = (await lockTasks(tx, claims)).filter(({ row }) => row.epoch === epochs.get(row.id));
    for (const task of tasks) change(task);
    await saveTasks(tx, tasks);
  });
}
