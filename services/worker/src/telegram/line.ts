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

export const addressOf = (account: LinkedAccount, { chat }: Message): Address => ({
  account_id: account.telegram_id,
  chat_id: String(chat.id),
});

/** The bot's own answer, which no model writes. */
export const answer = (tx: Tx, account: LinkedAccount, message: Message, text: string): Promise<void> =>
  post(tx, { user_id: account.user_id, type: "bot.answer" }, [addressOf(account, message)], [{ text }]);
