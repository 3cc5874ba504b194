import { sql } from "kysely";
import type { Chore } from "../chore.ts";
import { transact } from "../core.ts";
import { msUntil } from "../db/sql.ts";
import { lockTasks } from "./locked.ts";
import { saveTasks, WAKE_CHORE } from "./save.ts";

const PAGE = 500;

/** Ends the waits whose time has come: sleeps, start times, back-offs and questions that nobody answered. */
export const wakeDueTasks: Chore = {
  name: WAKE_CHORE,
  everyMs: 2000,
  async run(core) {
    const timed = core.planned.selectFrom("tasks").where("wake_at", "is not", null).orderBy("wake_at");
    const next = await timed.select(msUntil(sql`wake_at`).as("ms")).limit(sql.lit(1)).executeTakeFirst();
    if (!next || (next.ms ?? 0) > 0) return next?.ms;
    const due = await timed
      .select(["id", "user_id"])
      .where("wake_at", "<=", sql<string>`taskherd_now()`)
      .limit(sql.lit(PAGE))
      .execute();
    await transact(core, async (tx) => {
      const tasks = (await lockTasks(tx, due)).filter(({ row, now }) => row.wake_at && row.wake_at <= now);
      for (const task of tasks) task.endWaits(({ until }) => until !== undefined && until <= task.now);
      await saveTasks(tx, tasks);
    });
    return 0;
  },
};
