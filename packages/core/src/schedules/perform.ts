import type { TaskError, TaskInput } from "@taskherd/contract/tasks";
import type { UserLimits } from "@taskherd/contract/users";
import { messageOf } from "@taskherd/engine/errors";
import type { Tx } from "../core.ts";
import { DatabaseUnavailable, isDeadlock } from "../db/errors.ts";
import type { CronjobRow } from "../db/schema/schedules.ts";
import { isAny } from "../db/sql.ts";
import { enqueue, type Notice, type Outgoing, toChat } from "../outbox/enqueue.ts";
import { toWebhook } from "../outbox/webhook-rows.ts";
import { storeTasks } from "../tasks/create.ts";
import { type Draft, draftTask, type Origin } from "../tasks/draft.ts";
import { lockTasks } from "../tasks/locked.ts";
import { saveTasks } from "../tasks/save.ts";
import { webhookOf } from "./cronjobs.ts";

export interface Slot {
  job: CronjobRow;
  slot: string;
}

/** Does what these cronjobs are for. Gives the id of the task that each one started, by the cronjob's id. */
export async function perform(tx: Tx, slots: readonly Slot[]): Promise<Map<string, string>> {
  await enqueue(tx, slots.filter(({ job }) => job.action_type === "injection").flatMap(messagesOf));
  const jobs = slots.map(({ job }) => job).filter((job) => job.action_type === "task");
  if (jobs.length === 0) return new Map();

  const owners = tx.db
    .selectFrom("users")
    .select(["id", "max_running", "max_cost_usd_per_day", "max_cost_usd_per_month"]);
  const found = await owners.where(isAny("id", [...new Set(jobs.map((job) => job.user_id))])).execute();
  const limits = new Map(found.map((user) => [user.id, user]));
  const drafted: Drafted[] = [];
  for (const job of jobs) drafted.push(await draftOf(tx, job, limits.get(job.user_id)));
  await storeTasks(
    tx,
    drafted.map(({ draft }) => draft),
  );
  await failRefused(tx, drafted);
  return new Map(drafted.map(({ draft: { row } }) => [row.cronjob_id as string, row.id]));
}

function messagesOf({ job, slot }: Slot): Outgoing[] {
  const data = { cronjob_id: job.id, user_id: job.user_id, name: job.name, message: job.prompt ?? "", slot };
  const notice: Notice = { type: "cronjob.message", data };
  return [...toWebhook(notice, webhookOf(job), job.signer_id), toChat(notice)];
}

interface Drafted {
  draft: Draft;
  refusal?: TaskError;
}

async function draftOf(tx: Tx, job: CronjobRow, limits: UserLimits | undefined): Promise<Drafted> {
  const input: TaskInput = {
    name: job.name,
    ...job.task,
    prompt: job.prompt ?? undefined,
    webhook_url: webhookOf(job),
  };
  const origin: Origin = {
    trigger: "cronjob",
    cronjob_id: job.id,
    notifies: true,
    limits,
    modelsChecked: true,
    permits: job.overlap === "allow" ? [] : [{ key: `cronjob:${job.id}`, limit: 1, keptWhileWaiting: true }],
    internal: { signer_id: job.signer_id, attached_skills: job.attached_skills },
  };
  try {
    return { draft: await draftTask(tx, job.user_id, input, origin) };
  } catch (error) {
    if (error instanceof DatabaseUnavailable || isDeadlock(error)) throw error;
    // A tool, context or price has gone since it was saved. A failed task tells the owner, and can be retried.
    const { row, spec } = await draftTask(tx, job.user_id, { prompt: job.name }, { ...origin, limits: {} });
    const kind = input.workflow ? "workflow" : "agent";
    const code = input.workflow ? "workflow_error" : "agent_failed";
    return {
      draft: { row: { ...row, kind, queue: input.queue ?? row.queue }, spec: { ...spec, ...input } },
      refusal: { code, message: `The cronjob could not start its task. ${messageOf(error)}` },
    };
  }
}

async function failRefused(tx: Tx, drafted: readonly Drafted[]): Promise<void> {
  const refused = new Map(
    drafted.flatMap(({ draft: { row }, refusal }) => (refusal ? [[row.id, { row, refusal }]] : [])),
  );
  const tasks = await lockTasks(
    tx,
    [...refused.values()].map(({ row }) => row),
  );
  for (const task of tasks) task.end({ status: "failed", error: refused.get(task.row.id)?.refusal as TaskError });
  await saveTasks(tx, tasks);
}
