import type { Pending, ResumeInput, Task } from "@taskherd/contract/tasks";
import { sql } from "kysely";
import { currentTime } from "../clock.ts";
import type { Tx } from "../core.ts";
import { EVERYONE } from "../db/hints.ts";
import { forgetKeys } from "../db/idempotency.ts";
import type { StoredWait } from "../db/schema/tasks.ts";
import { isAny } from "../db/sql.ts";
import { conflict, forbidden, invalid } from "../errors.ts";
import type { Owner } from "../owner.ts";
import { unindexTasks } from "../search/rows.ts";
import { checkSize } from "./checks.ts";
import { type LockedTask, lockOwnTask, lockTasks } from "./locked.ts";
import { getTask } from "./read.ts";
import { saveTasks } from "./save.ts";

const IDS_PER_HINT = 100;
const ANSWERS: Record<Pending["kind"], (keyof ResumeInput)[]> = {
  question: ["message"],
  approval: ["approve", "message", "arguments"],
  interrupt: ["state", "action", "message"],
};

export async function resumeTask(tx: Tx, owner: Owner, id: string, input: ResumeInput): Promise<Task> {
  const { pending_id, ...answer } = input;
  const task = await lockOwnTask(tx, owner, id);
  const { pending, waits, status } = task.row;
  const wait = waits?.find((each) => each.id === pending?.id);
  if (!pending || !wait) throw conflict(`The task is not paused: it is ${status}.`);
  if (pending_id !== undefined && pending_id !== pending.id) {
    throw conflict(`pending_id: "${pending_id}" is over, and the task now waits for "${pending.id}".`);
  }
  checkAnswer(owner, pending, wait, answer);
  task.answer({ type: "task.resumed", data: { key: wait.key, ...answer, user_id: owner.caller?.id } });
  await saveTasks(tx, [task]);
  return getTask(tx, owner, id);
}

function checkAnswer({ caller }: Owner, { kind, admin_only }: Pending, { on }: StoredWait, answer: ResumeInput): void {
  const mustChoose = on.kind === "person" && on.choose;
  if (!caller && (kind === "approval" || mustChoose))
    throw forbidden("This task waits for a decision that only a person can make.");
  const stray = Object.keys(answer).find(
    (field) => field !== "actor" && !ANSWERS[kind].includes(field as keyof ResumeInput),
  );
  if (stray) throw invalid(`${stray}: the task waits at a ${kind}, which takes ${ANSWERS[kind].join(", ")}`);
  checkSize("message", answer.message);
  if (kind === "question" && !answer.message?.trim()) throw invalid("message: required, to answer the task's question");
  if (kind === "approval" && answer.approve === undefined) throw invalid("approve: required, true or false");
  if (mustChoose && !answer.action)
    throw invalid('action: required, "retry" or "skip", since the outcome of the node is unknown');
  if (admin_only && answer.approve && !caller?.admin) throw forbidden("Only an admin can approve this call.");
}

export async function steerTask(tx: Tx, owner: Owner, id: string, message: string): Promise<Task> {
  checkSize("message", message);
  const task = await lockOwnTask(tx, owner, id);
  if (task.hasEnded) throw conflict(`The task has already ended: it is ${task.row.status}. Fork it to go on.`);
  if (task.row.kind === "workflow")
    throw conflict("A workflow has no model to steer. Send the message to one of its subtasks.");
  task.tell({ type: "task.steered", data: { message, current_time: currentTime(tx, task.now) } });
  await saveTasks(tx, [task]);
  return getTask(tx, owner, id);
}

export async function cancelTask(tx: Tx, owner: Owner, id: string): Promise<Task> {
  const task = await lockOwnTask(tx, owner, id);
  if (task.hasEnded) throw conflict(`The task has already ended: it is ${task.row.status}.`);
  await cancelTasks(tx, [task]);
  return getTask(tx, owner, id);
}

/** Cancels these and their descendants. No new child can slip in, since making one takes the same user's lock. */
export async function cancelTasks(tx: Tx, roots: readonly LockedTask[]): Promise<void> {
  const family = new Map(roots.map((task) => [task.row.id, task]));
  for (let ids = [...family.keys()]; ids.length > 0; ) {
    const children = await tx.db.selectFrom("tasks").select(["id", "user_id"]).where(isAny("parent_id", ids)).execute();
    const found = await lockTasks(
      tx,
      children.filter(({ id }) => !family.has(id)),
    );
    for (const child of found) family.set(child.row.id, child);
    ids = found.map(({ row }) => row.id);
  }
  const live = [...family.values()].filter((task) => !task.hasEnded);
  const claimed = live.filter(({ row }) => row.status === "running").map(({ row }) => row.id);
  for (const task of live) task.end({ status: "cancelled" });
  await saveTasks(tx, live);
  tx.afterCommit(() => {
    while (claimed.length > 0)
      tx.hints.send(EVERYONE, { type: "tasks.cancelled", ids: claimed.splice(0, IDS_PER_HINT) });
  });
}

export async function deleteTask(tx: Tx, owner: Owner, id: string): Promise<void> {
  const task = await lockOwnTask(tx, owner, id);
  if (!task.hasEnded) throw conflict(`The task has not ended: it is ${task.row.status}. Cancel it first.`);
  await deleteTasks(tx, [task.row.id]);
}

/** The caller has made sure that they have ended. The usage ledger keeps what they spent. */
export async function deleteTasks(tx: Tx, ids: string[]): Promise<void> {
  await sql`
    delete from task_labels l using tasks t join task_specs s using (id), jsonb_each_text(s.metadata)
    where ${isAny("t.id", ids)} and (l.label, l.created_at, l.id) = (taskherd_label(key, value), t.created_at, t.id)`.execute(
    tx.db,
  );
  await tx.db.deleteFrom("tasks").where(isAny("id", ids)).execute();
  await tx.db.deleteFrom("task_specs").where(isAny("id", ids)).execute();
  await tx.db.deleteFrom("journal").where(isAny("task_id", ids)).execute();
  await forgetKeys(tx, ids);
  await unindexTasks(tx, ids);
}
