import { sql } from "kysely";
import type { Core, Tx } from "../core.ts";
import { fromNow, NOW } from "../db/sql.ts";

/** After a week without updates Telegram numbers them afresh, perhaps lower. It keeps none for more than a day. */
const OFFSET_LIFE_MS = 6 * 86_400_000;

/** Whether this process is the one that polls. It stays so for as long as the fleet counts its worker as live. */
export async function claimPolling(core: Core): Promise<boolean> {
  const isLive = (process: unknown): unknown =>
    sql`exists (select from workers where application_name = ${process} and state = 'live')`;
  const { rows } = await sql<{ mine: boolean }>`
    with taken as (
      insert into telegram_poller as p (process)
      select ${core.processName}::text
      where ${isLive(core.processName)} and not ${isLive(sql`(select process from telegram_poller)`)}
      on conflict (one) do update set process = excluded.process where not ${isLive(sql`p.process`)}
      returning process
    )
    select coalesce((select process from taken), (select process from telegram_poller)) = ${core.processName} as mine
  `.execute(core.db);
  return rows[0]?.mine === true;
}

/** The `offset` for getUpdates, which tells Telegram to forget everything before it. */
export async function readOffset(core: Core, botId: number): Promise<number | undefined> {
  const row = await core.db
    .selectFrom("telegram_poller")
    .select("update_id")
    .where("bot_id", "=", botId)
    .where("updated_at", ">", fromNow(-OFFSET_LIFE_MS))
    .executeTakeFirst();
  return row?.update_id == null ? undefined : row.update_id + 1;
}

/** Commits with the update's effects. False if it has had them already, or another process polls by now. */
export async function advanceOffset(tx: Tx, botId: number, updateId: number): Promise<boolean> {
  const moved = await tx.db
    .updateTable("telegram_poller")
    .set({ bot_id: botId, update_id: updateId, updated_at: NOW })
    .where("process", "=", tx.processName)
    .where(
      sql<boolean>`(bot_id = ${botId} and update_id >= ${updateId} and updated_at > ${fromNow(-OFFSET_LIFE_MS)}) is not true`,
    )
    .returning("process")
    .execute();
  return moved.length > 0;
}
