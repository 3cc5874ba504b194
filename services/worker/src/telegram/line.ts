import type { Core, Tx } from "@taskherd/core/core";
import type { LinkedAccount } from "@taskherd/core/telegram/accounts";
import { type Address, post } from "@taskherd/core/telegram/outgoing";
import type { Message, UserFromGetMe } from "grammy/types";
import type { Bot } from "./bot.ts";

/** The poller's connection to Telegram. */
export interface Line {
  core: Core;
  bot: Bot;
  me: UserFromGetMe;
  /** Aborts when this process stops being the poller. */
  signal: AbortSignal;
}

/** An answer draws on the user's history, memories and files, so a group gets to read it only if an admin says so. */
export const addressOf = ({ config }: Core, { telegram_id: id }: LinkedAccount, { chat }: Message): Address => ({
  account_id: id,
  chat_id: config.settings.telegram.replyInGroups ? String(chat.id) : id,
});

/** The bot's own answer, which no model writes. */
export const answer = (tx: Tx, account: LinkedAccount, message: Message, text: string): Promise<void> =>
  post(tx, { user_id: account.user_id, type: "bot.answer" }, [addressOf(tx, account, message)], [{ text }]);
