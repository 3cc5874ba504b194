import type { TaskStats, TaskStatsQuery } from "@taskherd/contract/task-admin";
import { type TaskFilter, type TaskStatus, taskStatus } from "@taskherd/contract/tasks";
import { type QueryResult, type RawBuilder, sql } from "kysely";
import type { Chore } from "../chore.ts";
import type { Core } from "../core.ts";
import { invalid } from "../errors.ts";
import type { Owner } from "../owner.ts";
import { matches, ofSort, restrictions, selectors, statusesOf } from "./filter.ts";
import { inLabelSpan } from "./label-span.ts";

interface Group {
  status: TaskStatus;
  at?: string | null;
  count: number;
  cost: number | null;
}

const noCounts = (): TaskStats["counts"] =>
  Object.fromEntries(taskStatus.options.map((status) => [status, 0])) as TaskStats["counts"];

async function counted(core: Core, owner: Owner, { by, ...filter }: TaskStatsQuery): Promise<QueryResult<Group>> {
  const inSpan = await inLabelSpan(core, filter);
  return sql<Group>`
    select status, date_trunc(${by ?? null}::text, created_at, 'UTC') as at, count(*), sum(cost_usd) as cost
    from tasks where ${matches(owner, filter)} and ${inSpan("created_at")} group by 1, 2 order by 2`.execute(core.db);
}

/** The tallies take every live task for an unstarted one, so the others are read and moved to their own status. */
const tallied = (owner: Owner, filter: TaskFilter): RawBuilder<Group> => sql`
  with begun as (
    select status, count(*), sum(cost_usd) as cost from (
      select * from tasks where status in ('running', 'paused', 'waiting')
      union all select * from tasks where status = 'queued' and turn < 0
    ) live where ${ofSort(owner, filter)} group by 1
  )
  select * from (
    select status, sum(count)::bigint as count, sum(cost_usd)::float8 as cost from task_tallies where ${ofSort(owner, filter)} group by 1
    union all select * from begun
    union all select 'queued', -count, 0 from begun
  ) groups where status = any(${statusesOf(filter)})`;

export async function taskStatsOf(core: Core, owner: Owner, query: TaskStatsQuery): Promise<TaskStats> {
  if (query.by && !query.created_after) throw invalid("by: needs created_after, where the series begins");
  const isTallied = !query.q && selectors(query).length + restrictions(query).length === 0;
  const { rows } = await (isTallied ? tallied(owner, query).execute(core.db) : counted(core, owner, query));
  const stats: TaskStats = { total: 0, counts: noCounts(), cost_usd: 0 };
  const series = new Map<string, TaskStats["counts"]>();
  for (const { status, at, count, cost } of rows) {
    stats.total += count;
    stats.counts[status] += count;
    stats.cost_usd += cost ?? 0;
    if (at) series.set(at, { ...(series.get(at) ?? noCounts()), [status]: count });
  }
  return query.by ? { ...stats, series: [...series].map(([at, counts]) => ({ at, counts })) } : stats;
}

const SORT = sql`user_id, kind, queue, trigger, error_code, status`;

// Rows that another worker is folding are skipped, and a row that stands alone stays as it is.
const FOLD = sql`
  with folded as (
    delete from task_tallies where ctid = any(array(
      select ctid from task_tallies where ctid = any(array(
        select unnest(array_agg(ctid)) from task_tallies group by ${SORT} having count(*) > 1
      )) for update skip locked
    )) returning *
  )
  insert into task_tallies select ${SORT}, sum(count), sum(cost_usd) from folded group by ${SORT}
  having sum(count) <> 0 or sum(cost_usd) <> 0`;

/** Does the part of counting and indexing that writers leave undone. */
export const tidyTaskSearch: Chore = {
  name: "tidy-task-search",
  everyMs: 5000,
  async run({ db }) {
    await FOLD.execute(db);
    await sql`select gin_clean_pending_list(oid) from pg_class
      where oid = 'task_words'::regclass and pg_has_role(relowner, 'usage')`.execute(db);
  },
};
