import type { Core } from "../core.ts";
import { statement } from "../db/sql.ts";
import { OF_A_SEARCHER } from "./searchers.ts";

/** Of the user `$1`, or of anyone if that is null. A short task is left until it ends, and then takes one row. */
export const DUE_TASKS = `select ctid from unindexed_tasks u
  where user_id = coalesce($1, user_id) and ${OF_A_SEARCHER} and coalesce((
  select status <> 'running' or (seq > u.indexed_seq and claimed_at < taskherd_now() - interval '500 ms')
  from tasks t where t.id = u.id), true)`;

type Due = Record<"messages" | "tasks", boolean>;

const DUE = statement<Due>(
  "anything_unindexed",
  `select exists (select from unindexed_messages) as messages,
    $2 and (exists (${DUE_TASKS}) or exists (select from searchers where behind and user_id = coalesce($1, user_id))) as tasks`,
);

/** Whether there is something to index. Tasks count only if asked for, and with `userId` only that user's. */
export const whatIsDue = async (core: Core, { tasks, userId }: { tasks: boolean; userId?: string }): Promise<Due> =>
  (await core.run(DUE, [userId, tasks]))[0] as Due;
