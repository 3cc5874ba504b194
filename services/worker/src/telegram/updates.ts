import type { Tx } from "@taskherd/core/core";
import { type Account, findAccount, isLinked, mayTellToWait, recordAccount } from "@taskherd/core/telegram/accounts";
import { addWaiting } from "@taskherd/core/telegram/inbox";
import type { Message, Update, User } from "grammy/types";
import { decide } from "./approvals.ts";
import { commandIn, isForAnotherBot, runCommand } from "./commands.ts";
import { isReadable } from "./contents.ts";
import { answer, type Line } from "./line.ts";

const namesOf = (user: User): Pick<Account, "telegram_id" | "username" | "name"> => ({
  telegram_id: String(user.id),
  username: user.username ?? null,
  name: [user.first_name, user.last_name].filter(Boolean).join(" "),
});

/** Runs in the transaction that moves the offset past the update. */
export async function receive(tx: Tx, line: Line, { message, callback_query }: Update): Promise<void> {
  if (callback_query) return decide(tx, line, callback_query);
  if (!message?.from || message.from.is_bot || isForAnotherBot(message, line.me.username)) return;
  const isPrivate = message.chat.type === "private";
  const seen = namesOf(message.from);
  // Bystanders in a group have not asked for anything.
  if (!isPrivate && !(await findAccount(tx, seen.telegram_id))) return;
  const account = await recordAccount(tx, seen);
  if (!isLinked(account)) return isPrivate ? turnAway(tx, line, account, message) : undefined;

  const call = commandIn(message);
  if (call && !call.command.inOrder) await runCommand(tx, account, message, call);
  else if (isReadable(message)) await addWaiting(tx, account, message);
  else if (isPrivate) await answer(tx, account, message, "I cannot read that kind of message.");
}

/** Not through the outbox, whose rows belong to users. */
async function turnAway(tx: Tx, { bot, signal }: Line, account: Account, { chat }: Message): Promise<void> {
  if (account.status === "rejected" || !(await mayTellToWait(tx, account))) return;
  const text = `Please wait until an admin has approved this account (${account.telegram_id}) and linked it to a user. Then send your message again.`;
  tx.afterCommit(() => void bot.offer("sendMessage", { chat_id: chat.id, text }, signal));
}
