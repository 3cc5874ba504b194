import { type RawBuilder, sql } from "kysely";
import type { Core } from "../core.ts";
import { EVER, hourOf, TALLY_KEY } from "../db/schema/task-tallies.ts";
import type { TaskRow } from "../db/schema/tasks.ts";
import type { Condition } from "./filter.ts";

const COLUMNS = sql`created_at, queue, retried, status, model, count, cost_usd`;

/**
 * A table with those columns, whose counts add up to the tasks of a sort: all of them, or those created in some whole
 * hours. The tallies take every live task for an unstarted one, so the others are read and moved to where they are.
 */
export function talliesOf(sort: Condition = sql`true`, inHours?: Condition): RawBuilder<unknown> {
  const stored = inHours ? sql`created_at > ${sql.raw(EVER)} and ${inHours}` : sql`created_at = ${sql.raw(EVER)}`;
  const recent = inHours ?? sql`true`;
  return sql`(
    with begun as (
      select ${sql.raw(hourOf("created_at"))} as created_at, queue, retried, status, model, started_at is null as unstarted,
        count(*), sum(cost_usd)::numeric as cost_usd
      from (
        select * from tasks where status in ('running', 'paused', 'waiting')
        union all select * from tasks where status = 'queued' and turn < 0
      ) live where ${sort} and ${recent} group by 1, 2, 3, 4, 5, 6
    )
    select ${COLUMNS} from task_tallies where ${sort} and ${stored}
    union all select ${COLUMNS} from task_tally_changes where ${sort} and ${recent}
    union all select ${COLUMNS} from begun
    union all select created_at, queue, retried, 'queued', case when unstarted then model end, -count, 0 from begun
  ) tallies`;
}

export const COUNTS_BY_QUEUE: RawBuilder<Pick<TaskRow, "queue" | "status"> & { count: number }> = sql`
  select queue, status, sum(count) as count from ${talliesOf()} group by 1, 2 having sum(count) <> 0`;

// Rows that another worker is folding are skipped. That can leave a sum in two rows, until it next changes.
const FOLD = sql.raw(`
  with taken as (
    delete from task_tally_changes where ctid = any(array(select ctid from task_tally_changes for update skip locked))
    returning *
  ), hourly as (
    select ${TALLY_KEY}, sum(count) as count, sum(cost_usd) as cost_usd from taken group by ${TALLY_KEY}
  ), changes as (
    select * from hourly union all select ${TALLY_KEY.replace("created_at", EVER)}, count, cost_usd from hourly
  ), outdated as (
    delete from task_tallies where ctid = any(array(
      select each.ctid from (select distinct user_id, created_at from changes) c, lateral (
        select ctid from task_tallies t where t.user_id = c.user_id and t.created_at = c.created_at for update skip locked
      ) each
    )) returning *
  )
  insert into task_tallies
  select ${TALLY_KEY}, sum(count), sum(cost_usd) from (select * from changes union all select * from outdated) parts
  group by ${TALLY_KEY} having sum(count) <> 0 or sum(cost_usd) <> 0`);

export const foldTallies = async ({ db }: Core): Promise<void> => void (await FOLD.execute(db));
