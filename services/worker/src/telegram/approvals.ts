import type { Tx } from "@taskherd/core/core";
import { ApiError } from "@taskherd/core/errors";
import { resumeTask } from "@taskherd/core/tasks/control";
import { getTask } from "@taskherd/core/tasks/read";
import { findAccount, isLinked, type LinkedAccount, ownerOf } from "@taskherd/core/telegram/accounts";
import { decisionOf, fingerprintOf } from "@taskherd/core/telegram/outgoing";
import type { CallbackQuery } from "grammy/types";
import type { Line } from "./line.ts";

const MAX_TOAST = 200;

interface Outcome {
  text: string;
  /** Whether the buttons are of no more use. */
  settled: boolean;
}

async function resume(tx: Tx, account: LinkedAccount, data: string): Promise<Outcome> {
  const { approve, taskId, fingerprint } = decisionOf(data);
  const owner = await ownerOf(tx, account);
  try {
    const { pending } = await getTask(tx, owner, taskId);
    if (!pending || fingerprintOf(pending) !== fingerprint) return { text: "This was settled already.", settled: true };
    await resumeTask(tx, owner, taskId, { approve, pending_id: pending.id, actor: `telegram:${account.telegram_id}` });
    return { text: approve ? "Approved." : "Rejected.", settled: true };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { text: error.message.slice(0, MAX_TOAST), settled: false };
  }
}

/** A press of Approve or Reject. It counts only for the task's owner, and only for the call that was shown. */
export async function decide(
  tx: Tx,
  { bot, signal }: Line,
  { id, from, data = "", message }: CallbackQuery,
): Promise<void> {
  const account = await findAccount(tx, String(from.id));
  if (!account || !isLinked(account)) return;
  const { text, settled } = await resume(tx, account, data);
  tx.afterCommit(() => {
    void bot.offer("answerCallbackQuery", { callback_query_id: id, text }, signal);
    if (settled && message)
      void bot.offer("editMessageReplyMarkup", { chat_id: message.chat.id, message_id: message.message_id }, signal);
  });
}
