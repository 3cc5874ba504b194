import { type RawBuilder, sql } from "kysely";
import type { Core } from "../core.ts";
import { EVER, TALLIED } from "../db/schema/task-tallies.ts";
import type { TaskRow } from "../db/schema/tasks.ts";
import type { Condition } from "./filter.ts";

const COLUMNS = sql`created_at, queue, retried, status, model, count, cost_usd`;

/**
 * A table with those columns, whose counts add up to the tasks of a sort: all of them, or those created in some whole
 * hours. The tallies take a running task for a new one, so the running ones are read and moved to where they are.
 */
export function countsOf(sort: Condition = sql`true`, inHours?: Condition): RawBuilder<unknown> {
  const stored = inHours ? sql`created_at > ${sql.raw(EVER)} and ${inHours}` : sql`created_at = ${sql.raw(EVER)}`;
  const wanted = inHours ? sql`${sort} and ${inHours}` : sort;
  return sql`(
    with running as (
      select created_at, queue, retried, status, model, 1 as count, cost_usd::numeric
      from tasks where status = 'running' and ${wanted}
    )
    select ${COLUMNS} from task_tallies where ${sort} and ${stored}
    union all select ${COLUMNS} from task_tally_changes where ${wanted}
    union all select ${COLUMNS} from running
    union all select created_at, queue, retried, 'queued', null, -1, 0 from running
  ) counts`;
}

export const COUNTS_BY_QUEUE: RawBuilder<Pick<TaskRow, "queue" | "status"> & { count: number }> = sql`
  select queue, status, sum(count) as count from ${countsOf()} group by 1, 2 having sum(count) <> 0`;

// Rows that another worker is folding are skipped. That can leave a sum in two rows, until it next changes.
const FOLD = sql.raw(`
  with taken as (
    delete from task_tally_changes where ctid = any(array(select ctid from task_tally_changes for update skip locked))
    returning *
  ), changes as (
    select span as created_at, ${TALLIED}, sum(count) as count, sum(cost_usd) as cost_usd
    from taken, unnest(array[created_at, ${EVER}]) as span group by span, ${TALLIED}
  ), outdated as (
    delete from task_tallies where ctid = any(array(
      select each.ctid from (select distinct user_id, created_at from changes) c, lateral (
        select ctid from task_tallies t where t.user_id = c.user_id and t.created_at = c.created_at for update skip locked
      ) each
    )) returning *
  )
  insert into task_tallies
  select created_at, ${TALLIED}, sum(count), sum(cost_usd) from (select * from changes union all select * from outdated) parts
  group by created_at, ${TALLIED} having sum(count) <> 0 or sum(cost_usd) <> 0`);

export const foldTallies = async ({ db }: Core): Promise<void> => void (await FOLD.execute(db));
