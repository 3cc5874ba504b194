import { sql } from "kysely";
import { type Core, transact } from "../core.ts";
import type { Claimed } from "../tasks/claim.ts";
import { lockTasks } from "../tasks/locked.ts";
import { type PaidCall, recordUsage } from "./ledger.ts";

/** Enters a reply whose claim ended first, unless a commit whose answer was lost stored it after all. */
export function recordLateReply(core: Core, claim: Claimed, key: string, call: PaidCall): Promise<void> {
  return transact(core, async (tx) => {
    await lockTasks(tx, [claim]);
    const next = await tx.db
      .selectFrom("journal")
      .select("type")
      .where("task_id", "=", claim.id)
      .where("seq", ">", claim.seq)
      .where(sql<boolean>`(type = 'task.continued' or (type = 'model.replied' and data ->> 'key' = ${key}))`)
      .orderBy("seq")
      .limit(1)
      .executeTakeFirst();
    if (next?.type !== "model.replied") await recordUsage(tx, call);
  });
}
