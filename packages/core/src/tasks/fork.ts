import type { ForkInput } from "@taskherd/contract/task-admin";
import { hasEnded, type Task } from "@taskherd/contract/tasks";
import type { TaskSpec } from "@taskherd/engine/journal";
import { asksInChat } from "../chat/questions.ts";
import { currentTime } from "../clock.ts";
import type { Tx } from "../core.ts";
import { isAny } from "../db/sql.ts";
import { conflict, invalid } from "../errors.ts";
import { signing } from "../outbox/webhook-rows.ts";
import type { Owner } from "../owner.ts";
import { checkSize } from "./checks.ts";
import { storeTasks } from "./create.ts";
import { type Draft, draftTask } from "./draft.ts";
import { type LockedTask, lockOwnTask } from "./locked.ts";
import { getRow } from "./read.ts";
import { forerunnersOf } from "./view.ts";

export async function forkTask(tx: Tx, owner: Owner, id: string, input: ForkInput, forkId: string): Promise<Task> {
  // The lock keeps the journal from being deleted before it is copied.
  const source = await lockOwnTask(tx, owner, id);
  const draft = await draftFork(tx, source, (await getRow(tx, owner, id)).spec, input);
  draft.row.id = forkId;
  Object.assign(draft.spec.internal ?? {}, signing(owner, input));
  return (await storeForks(tx, [draft]))[0] as Task;
}

/** The caller holds the locks of the tasks that they are forked from. */
export async function storeForks(tx: Tx, drafts: Draft[]): Promise<Task[]> {
  const sources = drafts.map(({ row }) => row.forked_from as string);
  await tx.db.updateTable("tasks").set({ retried: true }).where(isAny("id", sources)).execute();
  return storeTasks(tx, drafts);
}

export async function draftFork(
  tx: Tx,
  { row, now }: LockedTask,
  spec: TaskSpec,
  { message, ...overrides }: ForkInput = {},
): Promise<Draft> {
  const { id, kind, status, session_id, error_code, error_message } = row;
  if (!hasEnded(status))
    throw conflict(`The task has not ended: it is ${status}. Cancel it first, or send it a message.`);
  if (kind === "chat" || kind === "extraction")
    throw conflict(`Only agent and workflow tasks fork. This is a ${kind} task.`);
  if (kind === "workflow" && message) throw invalid("message: a workflow has no model to read one");
  if (overrides.input) throw invalid("input: a fork goes on from the last state. For another input, create a new task");
  checkSize("message", message);
  const { internal, run_at: _, ...fields } = spec;
  const error = error_code ? { code: error_code, message: error_message ?? "" } : undefined;
  const asks_in_chat = asksInChat(row, spec);
  // A fork has no parent.
  const { webhooks_above: _above, ...kept } = internal ?? {};
  return draftTask(
    tx,
    row.user_id,
    { ...fields, ...overrides },
    {
      forked_from: id,
      session_id,
      notifies: asks_in_chat,
      internal: { ...kept, asks_in_chat, forerunners: [...forerunnersOf(spec), id] },
      journal: [{ type: "task.forked", data: { from: id, message, error, current_time: currentTime(tx, now) } }],
    },
  );
}
