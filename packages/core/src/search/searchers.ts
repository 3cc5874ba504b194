// An index of transcripts adds a third or more to a task's size, so it is kept only for users who have searched.
import type { Chore } from "../chore.ts";
import type { Core, Tx } from "../core.ts";
import { statement } from "../db/sql.ts";
import { findTasks } from "../tasks/list.ts";

/** Of the row `u`. */
export const OF_A_SEARCHER = "exists (select from searchers s where s.user_id = u.user_id)";

const ENROL = statement("enrol_searcher", "insert into searchers (user_id) values ($1) on conflict do nothing");
const DROP = statement(
  "drop_unsearched_tasks",
  `delete from unindexed_tasks
  where ctid = any(array(select ctid from unindexed_tasks u where not ${OF_A_SEARCHER} for update skip locked))`,
);

/** Claims line up every task. They cannot leave anyone's out, since a first search might begin before they commit. */
export const dropUnsearchedTasks: Chore = {
  name: "drop-unsearched-tasks",
  everyMs: 10_000,
  run: async (core) => void (await core.run(DROP, [])),
};

export const enrolSearcher = (core: Core, userId: string): Promise<unknown> => core.run(ENROL, [userId]);

/** Lines up for indexing a page of the tasks from before someone's first search. False if none was left. */
export async function lineUpOlderTasks(tx: Tx, limit: number, userId?: string): Promise<boolean> {
  const behind = tx.db.selectFrom("searchers").select(["user_id", "cursor"]).where("behind", "=", true).limit(1);
  const searcher = await (userId ? behind.where("user_id", "=", userId) : behind).executeTakeFirst();
  if (!searcher) return false;
  const { user_id, cursor } = searcher;
  const page = { limit, cursor: cursor ?? undefined };
  const { data, next_cursor } = await findTasks(tx, { id: user_id }, { kind: ["agent", "workflow", "chat"] }, page);
  if (data.length > 0)
    await tx.db
      .insertInto("unindexed_tasks")
      .values(data.map(({ id }) => ({ id, user_id })))
      .execute();
  await tx.db
    .updateTable("searchers")
    .set({ cursor: next_cursor, behind: next_cursor !== null })
    .where("user_id", "=", user_id)
    .execute();
  return true;
}
