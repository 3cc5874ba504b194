import { LIMITS } from "@taskherd/contract/limits";
import type { Task, TaskInput } from "@taskherd/contract/tasks";
import { asksInChat } from "../chat/questions.ts";
import type { Tx } from "../core.ts";
import { invalid } from "../errors.ts";
import { familyWebhooks } from "../outbox/webhook-rows.ts";
import { familyAccounts } from "../spending/accounts.ts";
import { storeTasks } from "./create.ts";
import { draftTask, type Origin } from "./draft.ts";
import { type FullRow, getRow } from "./read.ts";

/** Starts a task on behalf of a running one, in the transaction that stores the call's result. */
export async function createChild(tx: Tx, creator: { id: string; userId: string }, input: TaskInput): Promise<Task> {
  const parent = await getRow(tx, { id: creator.userId }, creator.id);
  const draft = await draftTask(
    tx,
    parent.user_id,
    { ...inheritedBy(parent), ...input, ...guardsOf(parent, input) },
    originUnder(parent),
  );
  return (await storeTasks(tx, [draft]))[0] as Task;
}

function originUnder(parent: FullRow): Origin {
  const { id, kind, depth, session_id } = parent;
  // What a chat turn starts outlives the turn, and reports back to the chat.
  if (kind === "chat") return { trigger: "agent", session_id, notifies: true };
  if (depth >= LIMITS.subtaskDepth)
    throw invalid(`Subtasks nest at most ${LIMITS.subtaskDepth} deep. Do this work yourself.`);
  // A question from deeper down must reach the chat and the webhooks too, or the whole family would wait unseen.
  const asks_in_chat = asksInChat(parent, parent.spec);
  const webhooks_above = familyWebhooks(parent.spec);
  const notifies = asks_in_chat || webhooks_above.length > 0;
  return {
    session_id,
    notifies,
    trigger: "agent",
    parent_id: id,
    parentSpec: parent.spec,
    depth: depth + 1,
    internal: { ancestors: familyAccounts(parent), ...(notifies && { asks_in_chat, webhooks_above }) },
  };
}

export function inheritedBy({ kind, spec: { tools, context, queue, metadata } }: FullRow): TaskInput {
  return kind === "chat" ? {} : { tools, context, queue, metadata };
}

/** A child can add to its parent's approvals, but shed neither them nor its budget. */
export function guardsOf({ spec }: FullRow, input: TaskInput): TaskInput {
  const approvals = [...new Set([...(spec.approve_tools ?? []), ...(input.approve_tools ?? [])])];
  return { approve_tools: approvals.length > 0 ? approvals : undefined, budget: spec.budget ?? input.budget };
}
