import type { Tx } from "../core.ts";
import { statement } from "../db/sql.ts";

// News of the old task's status is left out, or a reader of the fork's events would take it for the fork's own.
const COPY = statement(
  "copy_journals",
  `with copied as (
    insert into journal (at, task_id, user_id, seq, type, data)
    select j.at, t.id, t.user_id, j.seq, j.type, j.data from tasks t, lateral (
      select at, row_number() over (order by seq) as seq, type, data from journal
      where task_id = t.forked_from and user_id = t.user_id
        and type not in ('task.paused', 'task.waiting', 'task.completed', 'task.failed', 'task.cancelled')
    ) j where t.id = any($1::uuid[])
    returning task_id
  )
  update tasks t set seq = c.count from (select task_id, count(*) from copied group by task_id) c
  where t.id = c.task_id and t.id = any($1::uuid[])`,
);

/** Begins the journals of these new tasks with those that they are forked from. */
export async function copyJournals(tx: Tx, forkIds: string[]): Promise<void> {
  if (forkIds.length > 0) await tx.run(COPY, [forkIds]);
}
