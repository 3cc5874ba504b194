import { openFile } from "@taskherd/core/chat/files";
import type { Core } from "@taskherd/core/core";
import { type Attempt, type RemoteChannel, RetryLater, Undeliverable } from "@taskherd/core/outbox/channel";
import { findAccount } from "@taskherd/core/telegram/accounts";
import type { TelegramPayload, Text } from "@taskherd/core/telegram/outgoing";
import { type Bot, BotError, botOf, isFinal } from "./bot.ts";

export const MAX_BACKOFF_MS = 60_000;
const MAX_PHOTO_BYTES = 10 * 1024 * 1024;

interface Errand extends Attempt {
  core: Core;
  bot: Bot;
  userId: string;
  chat_id: string;
}

/** Telegram took offence at what was sent, so another form of it may pass. */
const orElse =
  <T>(another: () => Promise<T>) =>
  (error: unknown): Promise<T> =>
    error instanceof BotError && error.status === 400 ? another() : Promise.reject(error);

async function sendText({ bot, chat_id, signal, saveProgress }: Errand, text: Text, sent: number): Promise<void> {
  const parts = (await import("./parts.ts")).partsOf(text);
  for (const [index, { plain, html }] of parts.entries()) {
    if (index < sent) continue;
    const isLast = index === parts.length - 1;
    const reply_markup = isLast && text.buttons ? { inline_keyboard: [text.buttons] } : undefined;
    // Telegram fetches a link to preview it, which would carry off whatever a misled model put into the address.
    const common = { chat_id, reply_markup, link_preview_options: { is_disabled: true } };
    await bot
      .call("sendMessage", { ...common, text: html(), parse_mode: "HTML" }, signal)
      .catch(orElse(() => bot.call("sendMessage", { ...common, text: plain }, signal)));
    if (!isLast) await saveProgress(index + 1);
  }
}

async function sendFile(errand: Errand, id: string, asDocument = false): Promise<void> {
  const { core, bot, userId, chat_id, signal } = errand;
  const { InputFile } = await import("grammy");
  const { stream, name, kind, size, caption } = await openFile(core, { id: userId }, id);
  // grammy puts the name into a header unquoted.
  const file = new InputFile(stream, name.replace(/[;"\\\p{Cc}]/gu, "_"));
  const common = { chat_id, caption };
  try {
    if (asDocument || kind !== "image" || size > MAX_PHOTO_BYTES)
      await bot.call("sendDocument", { ...common, document: file }, signal);
    else
      await bot
        .call("sendPhoto", { ...common, photo: file }, signal)
        .catch(orElse<unknown>(() => sendFile(errand, id, true)));
  } finally {
    stream.destroy();
  }
}

function forOutbox(error: unknown): unknown {
  if (error instanceof BotError && error.retryAfterMs) return new RetryLater(error.message, error.retryAfterMs);
  return isFinal(error) ? new Undeliverable(error.message) : error;
}

export const telegramChannel: RemoteChannel<TelegramPayload> = {
  name: "telegram",
  perLane: "in order",
  maxBackoffMs: MAX_BACKOFF_MS,
  async send(core, { user_id: userId, target, payload, progress }, attempt) {
    const account = await findAccount(core, payload.account_id);
    if (account?.status !== "approved" || account.user_id !== userId)
      throw new Undeliverable("The Telegram account is no longer approved and linked to this user.");
    const bot = botOf(core);
    if (!bot) throw new Error("Telegram is turned off.");
    const errand = { ...attempt, core, bot, userId, chat_id: target as string };
    const sending =
      "file_id" in payload ? sendFile(errand, payload.file_id) : sendText(errand, payload, Number(progress));
    await sending.catch((error) => Promise.reject(forOutbox(error)));
  },
};
