import { toJson } from "@taskherd/engine/storable";
import { sql } from "kysely";
import type { Core, Tx } from "../core.ts";
import { isAny, msUntil } from "../db/sql.ts";

export interface Waiting<Message> {
  seq: number;
  user_id: string;
  message: Message;
  /** When it came, counted from now, and so negative. */
  ms: number;
}

export async function addWaiting(tx: Tx, account: { id: string; user_id: string }, message: object): Promise<void> {
  const row = { account_id: account.id, user_id: account.user_id, message: toJson(message) };
  await tx.db.insertInto("telegram_inbox").values(row).execute();
}

/** Oldest first. */
export async function readWaiting<Message>(core: Core, accountId: string, limit: number): Promise<Waiting<Message>[]> {
  const rows = core.db
    .selectFrom("telegram_inbox")
    .select(["seq", "user_id", "message", msUntil(sql`received_at`).as("ms")]);
  return (await rows.where("account_id", "=", accountId).orderBy("seq").limit(limit).execute()) as Waiting<Message>[];
}

export async function accountsWithWaiting(core: Core): Promise<string[]> {
  const rows = await core.db.selectFrom("telegram_inbox").select("account_id").distinct().execute();
  return rows.map((row) => row.account_id);
}

/** Removes all of these messages, or none if one has been taken or dropped meanwhile. */
export async function takeWaiting(tx: Tx, seqs: number[]): Promise<boolean> {
  const held = tx.db.selectFrom("telegram_inbox").select("seq").where(isAny("seq", seqs)).orderBy("seq").forUpdate();
  if ((await held.execute()).length < seqs.length) return false;
  await tx.db.deleteFrom("telegram_inbox").where(isAny("seq", seqs)).execute();
  return true;
}

export async function dropWaiting(tx: Tx, accountId: string): Promise<number> {
  return (await tx.db.deleteFrom("telegram_inbox").where("account_id", "=", accountId).returning("seq").execute())
    .length;
}

/** The chats that wait for an answer. One with a message still to go is left out, since Telegram may have said to wait. */
export async function busyChats(core: Core): Promise<string[]> {
  const { rows } = await sql<{ chat_id: string }>`
    select chat_id from (
      select message -> 'chat' ->> 'id' as chat_id from telegram_inbox where message -> 'chat' ->> 'type' = 'private'
      union
      select (select spec -> 'internal' -> 'address' ->> 'chat_id' from task_specs s where s.id = t.id)
      from telegram_accounts a join tasks t on t.user_id = a.user_id
      where t.kind = 'chat' and t.finished_at is null and t.status in ('queued', 'running')
    ) as busy
    where chat_id is not null and not exists (
      select from deliveries where channel = 'telegram' and lane = busy.chat_id and status = 'pending')`.execute(
    core.db,
  );
  return rows.map((row) => row.chat_id);
}
