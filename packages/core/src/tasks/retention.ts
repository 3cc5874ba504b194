import { ENDED_STATUSES } from "@taskherd/contract/tasks";
import { sql } from "kysely";
import type { Chore } from "../chore.ts";
import { transact } from "../core.ts";
import { fromNow } from "../db/sql.ts";
import { deleteTasks } from "./control.ts";
import { lockTasks } from "./locked.ts";

const BATCH = 200;
const DAY_MS = 86_400_000;

/** A parent that has not ended may still read its child's result. */
export const NO_PARENT_WAITS = sql<boolean>`(tasks.parent_id is null
  or not exists (select from tasks p where p.id = tasks.parent_id and p.finished_at is null))`;

/** Deletes the tasks that ended more than `tasks.retentionDays` ago. */
export const expireTasks: Chore = {
  name: "expire-tasks",
  everyMs: 60_000,
  async run(core) {
    const days = core.config.settings.tasks.retentionDays;
    if (days === 0) return undefined;
    const cutoff = fromNow(-days * DAY_MS);
    const expired = await core.db
      .selectFrom("tasks")
      .select(["id", "user_id"])
      .where("status", "in", ENDED_STATUSES)
      .where("created_at", "<", cutoff)
      .where("finished_at", "<", cutoff)
      .where(NO_PARENT_WAITS)
      .orderBy("status")
      .orderBy("created_at")
      .limit(BATCH)
      .execute();
    if (expired.length === 0) return undefined;
    await transact(core, async (tx) => {
      const ids = (await lockTasks(tx, expired)).map(({ row }) => row.id);
      await deleteTasks(tx, ids);
    });
    return expired.length === BATCH ? 0 : undefined;
  },
};
