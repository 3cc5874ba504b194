import type { TaskSpec } from "@taskherd/engine/journal";
import { asksInChat } from "../chat/questions.ts";
import { storeReply } from "../chat/replies.ts";
import type { Tx } from "../core.ts";
import { isAny } from "../db/sql.ts";
import { storeFacts } from "../memory/extraction.ts";
import type { LockedTask } from "../tasks/locked.ts";
import { viewOf } from "../tasks/view.ts";
import { enqueue, type Notice, type Outgoing, toChat } from "./enqueue.ts";
import { familyWebhooks, ownWebhook, toWebhook } from "./webhook-rows.ts";

/** Called, in the transaction that saves them, with the tasks marked `notifies` that have just paused or ended. */
export async function writeTaskNotices(tx: Tx, all: LockedTask[]): Promise<void> {
  const tasks: LockedTask[] = [];
  for (const task of all) {
    if (task.row.kind === "chat") await storeReply(tx, task.row);
    else if (task.row.kind === "extraction") await storeFacts(tx, task.row);
    else tasks.push(task);
  }
  if (tasks.length === 0) return;
  const ids = tasks.map(({ row }) => row.id);
  const found = await tx.db.selectFrom("task_specs").select(["id", "spec"]).where(isAny("id", ids)).execute();
  const specs = new Map(found.map(({ id, spec }) => [id, spec]));
  await enqueue(
    tx,
    tasks.flatMap((task) => rowsOf(task, specs.get(task.row.id) as TaskSpec)),
  );
}

function rowsOf({ row, appended }: LockedTask, spec: TaskSpec): Outgoing[] {
  const notice = { type: `task.${row.status}`, data: viewOf(row, spec) } as Notice;
  const silent = appended.some((entry) => entry.type === "task.completed" && entry.data.silent);
  // Whoever submitted this very task may be waiting for its webhook, so only a cronjob's can be silenced.
  if (silent && row.cronjob_id) return [];
  const told = row.status === "paused" ? familyWebhooks(spec) : ownWebhook(spec);
  const webhooks = told.flatMap(({ url, signer_id }) => toWebhook(notice, url, signer_id));
  const isNews = asksInChat(row, spec) && !silent && row.status !== "cancelled";
  // A subtask's result goes to its parent.
  return isNews && (row.parent_id === null || row.status === "paused") ? [...webhooks, toChat(notice)] : webhooks;
}
