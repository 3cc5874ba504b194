import type { StoredFile } from "@taskherd/contract/chat";
import type { JsonObject } from "@taskherd/contract/json";
import type { Pending } from "@taskherd/contract/tasks";
import type { TurnOrigin } from "../chat/turns.ts";
import type { Tx } from "../core.ts";
import type { MessageRow } from "../db/schema/chat.ts";
import { accountsOf } from "./accounts.ts";
import { type Address, approvalRequest, botTokenOf, type Post, post, type Text } from "./outgoing.ts";

// Web clients read messages from their session. These pass them on to Telegram, in the same transaction.

const STATUS_WORDS: Record<string, string> = {
  completed: "✅ Completed",
  failed: "❌ Failed",
  question: "❓ Question",
};

const postsOf = (files: StoredFile[]): Post[] => files.map(({ id }) => ({ file_id: id }));

async function privateChatsOf(tx: Tx, userId: string): Promise<Address[]> {
  return (await accountsOf(tx, userId)).map(({ telegram_id: id }) => ({ account_id: id, chat_id: id }));
}

const approvalIn = ({ pending }: JsonObject): Pending | undefined =>
  (pending as Pending | null)?.kind === "approval" ? (pending as Pending) : undefined;

/** What a turn said: its reply, its failure, or what it waits for. */
export async function relayReply(tx: Tx, message: MessageRow, { source, address, reply }: TurnOrigin): Promise<void> {
  if (source !== "telegram" || !botTokenOf(tx)) return;
  const { user_id, content, files, metadata } = message;
  const task_id = message.task_id as string;
  const approval = approvalIn(metadata);
  const posts = postsOf(files);
  if (approval) posts.push(approvalRequest("Approve this call?", task_id, approval));
  // A task's result has gone out in full as a notice, so its retelling would be a second copy.
  else if (!reply && content.trim()) posts.unshift({ text: content, style: "markdown" });
  else if (!reply && files.length === 0) posts.push({ text: "The model gave an empty reply." });
  const addresses = address ? [address] : await privateChatsOf(tx, user_id);
  await post(tx, { user_id, task_id, type: "chat.reply" }, addresses, posts);
}

function taskNotice({ content, metadata }: MessageRow): Text {
  const { status, task_id, task_name, duration_minutes, tokens_used } = metadata;
  const approval = approvalIn(metadata);
  const state = approval ? "❓ Approval needed" : (STATUS_WORDS[String(status)] ?? status);
  const heading = `${state}: ${String(task_name).replace(/\s+/g, " ")}\n${duration_minutes} min, ${tokens_used} tokens`;
  return approval ? approvalRequest(heading, String(task_id), approval) : { heading, text: content, style: "markdown" };
}

/** A system message that no turn wrote. */
export async function relayNotice(tx: Tx, message: MessageRow): Promise<void> {
  const { user_id, content, files, metadata } = message;
  const task_id = metadata.task_id as string | undefined;
  if (!botTokenOf(tx) || (task_id && tx.config.settings.tasks.telegramDelivery === "never")) return;
  const type = String(metadata.type);
  const text = type === "task_result" ? taskNotice(message) : { text: content };
  await post(tx, { user_id, task_id, type }, await privateChatsOf(tx, user_id), [text, ...postsOf(files)]);
}
