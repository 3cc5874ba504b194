import { keepFile } from "@taskherd/core/chat/files";
import { sendMessage } from "@taskherd/core/chat/turns";
import { type Tx, transact } from "@taskherd/core/core";
import { ApiError } from "@taskherd/core/errors";
import { findAccount, type LinkedAccount, ownerOf } from "@taskherd/core/telegram/accounts";
import { readWaiting, takeWaiting, type Waiting } from "@taskherd/core/telegram/inbox";
import type { Message } from "grammy/types";
import { commandIn, runCommand } from "./commands.ts";
import { type Contents, contentsOf } from "./contents.ts";
import { addressOf, answer, type Line } from "./line.ts";

type Row = Waiting<Message>;

/** Even this many of the longest messages fit into one prompt. */
const MAX_BATCH = 50;
/** A command that arrives meanwhile ends the wait. */
const LOOK_AGAIN_MS = 500;

/** The first messages that belong to one turn. A command stands alone. */
function firstBatch(rows: Row[], delayMs: number): Row[] {
  const end = rows.findIndex((row, index) => {
    const before = rows[index - 1];
    if (!before) return false;
    const apart = row.ms - before.ms >= delayMs || row.message.chat.id !== before.message.chat.id;
    return apart || index === MAX_BATCH || commandIn(row.message) || commandIn(before.message);
  });
  return end < 0 ? rows : rows.slice(0, end);
}

/** Makes a turn of the account's next messages. Gives the milliseconds until the next look, or nothing if none wait. */
export async function takeBatch(line: Line, accountId: string): Promise<number | undefined> {
  const { core } = line;
  const delayMs = core.config.settings.telegram.batchingDelayMs;
  const rows = await readWaiting<Message>(core, accountId, MAX_BATCH + 1);
  const batch = firstBatch(rows, delayMs);
  const last = batch.at(-1);
  if (!last) return undefined;
  const call = commandIn(last.message);
  const mayGrow = !call && batch.length === rows.length && last.ms + delayMs > 0;
  if (mayGrow) return Math.min(last.ms + delayMs, LOOK_AGAIN_MS);

  // Downloads and transcripts come first, outside the transaction. After a crash they are made again.
  const contents: Contents[] = [];
  if (!call) for (const row of batch) contents.push(await contentsOf(line, row));
  const seqs = batch.map(({ seq }) => seq);
  const settle = (work: (tx: Tx, account: LinkedAccount) => Promise<void>): Promise<void> =>
    transact(core, async (tx) => {
      // An account that loses its link loses its waiting messages in the same transaction.
      if (await takeWaiting(tx, seqs))
        await work(tx, (await findAccount(tx, String(last.message.from?.id))) as LinkedAccount);
    });
  await settle((tx, account) =>
    call ? runCommand(tx, account, last.message, call) : startTurn(tx, account, last.message, contents),
  ).catch((error) => {
    if (!(error instanceof ApiError)) throw error;
    return settle((tx, account) => answer(tx, account, last.message, `Your message was not taken. ${error.message}`));
  });
  return 0;
}

async function startTurn(tx: Tx, account: LinkedAccount, message: Message, contents: Contents[]): Promise<void> {
  const owner = await ownerOf(tx, account);
  const files = [];
  for (const { file, trouble } of contents) {
    if (file) files.push(await keepFile(tx, owner, file));
    if (trouble) await answer(tx, account, message, trouble);
  }
  await sendMessage(tx, owner, {
    source: "telegram",
    address: addressOf(tx, account, message),
    message: contents.map(({ words }) => words).join("\n\n"),
    prompt: contents.map(({ prompt }) => prompt).join("\n\n"),
    model: account.model ?? undefined,
    files,
  });
}
