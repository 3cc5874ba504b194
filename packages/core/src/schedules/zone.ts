import { toJson } from "@taskherd/engine/storable";
import { sql } from "kysely";
import { databaseNow } from "../clock.ts";
import type { Tx } from "../core.ts";
import { inSlices } from "./in-slices.ts";
import { nextSlot } from "./slots.ts";
import { iso } from "./times.ts";

const PAGE = 500;

/** The timezone setting, which cannot change before this transaction ends. This process's copy may be behind. */
export async function settingsZone(tx: Tx): Promise<string> {
  const saved = tx.db.selectFrom("config").select(sql<string | null>`settings ->> 'timezone'`.as("zone"));
  const { zone } = await saved.forShare().executeTakeFirstOrThrow();
  return zone ?? tx.options.timezone ?? "UTC";
}

/** Moves the cronjobs that have no zone of their own to that of the settings. A slot that is already due stays due. */
export async function followSettingsZone(tx: Tx): Promise<void> {
  const zone = await settingsZone(tx);
  const behind = sql<boolean>`timezone is null and zone <> ${zone}`;
  const schedules = await tx.db.selectFrom("cronjobs").select("schedule").distinct().where(behind).execute();
  if (schedules.length === 0) return;
  const nexts: { schedule: string; next: string }[] = [];
  for (let start = 0; start < schedules.length; start += PAGE) {
    // Asking for each page also keeps the transaction from timing out as idle.
    const now = Date.parse(await databaseNow(tx));
    for await (const { schedule } of inSlices(schedules.slice(start, start + PAGE)))
      nexts.push({ schedule, next: iso(nextSlot(schedule, zone, now)) });
  }
  await sql`
    update cronjobs c set zone = ${zone}, next_run_at = case
      when next_run_at > taskherd_now() and (last_slot is null or last_slot < n.next) then n.next else next_run_at end
    from json_to_recordset(${toJson(nexts)}) as n(schedule text, next timestamptz)
    where c.schedule = n.schedule and ${behind}`.execute(tx.db);
  tx.afterCommit(() => tx.wakeups.setAlarm("cronjobs", 0));
}
