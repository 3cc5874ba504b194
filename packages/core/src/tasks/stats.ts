import type { TaskStats, TaskStatsQuery } from "@taskherd/contract/task-admin";
import { type TaskFilter, type TaskStatus, taskStatus } from "@taskherd/contract/tasks";
import { type RawBuilder, sql } from "kysely";
import type { Core } from "../core.ts";
import { invalid } from "../errors.ts";
import type { Owner } from "../owner.ts";
import { allOf, type Condition, matches, ofSort, selectors, statusesOf } from "./filter.ts";
import { inLabelSpan } from "./label-span.ts";
import { countsOf } from "./tallies.ts";

interface Group {
  status: TaskStatus;
  at: string | null;
  count: number;
  cost: number | null;
}

/** Gives `status`, `created_at`, `count` and `cost_usd`. */
type Rows = RawBuilder<unknown>;

const noCounts = (): TaskStats["counts"] =>
  Object.fromEntries(taskStatus.options.map((status) => [status, 0])) as TaskStats["counts"];

const oneByOne = (owner: Owner, filter: TaskFilter, among: Condition): Rows =>
  sql`select status, created_at, 1 as count, cost_usd from tasks where ${matches(owner, filter)} and ${among}`;

/** Whole hours come from the tallies, and only the tasks before the first and after the last are read. */
function tallied(owner: Owner, filter: TaskFilter): Rows {
  const { created_after: after, created_before: before, model, retried } = filter;
  // The start is rounded up to an hour, and the end down.
  const from = sql`taskherd_hour(${after ?? "-infinity"}::timestamptz + '1 hour -1 microsecond')`;
  const to = sql`taskherd_hour(${before ?? "infinity"})`;
  const inHours: Condition | undefined =
    after || before ? sql`created_at >= ${from} and created_at < ${to}` : undefined;
  const conditions: Condition[] = [sql`status = any(${statusesOf(filter)})`];
  if (model !== undefined) conditions.push(sql`model = ${model}`);
  if (retried !== undefined) conditions.push(sql`retried = ${retried}`);
  const parts: Rows[] = [
    sql`select status, created_at, count, cost_usd from ${countsOf(ofSort(owner, filter), inHours)} where ${allOf(conditions)}`,
  ];
  if (after) parts.push(oneByOne(owner, filter, sql`created_at < ${from}`));
  if (before) parts.push(oneByOne(owner, filter, sql`created_at >= greatest(${from}, ${to})`));
  return sql.join(parts, sql` union all `);
}

export async function taskStatsOf(core: Core, owner: Owner, { by, ...filter }: TaskStatsQuery): Promise<TaskStats> {
  if (by && !filter.created_after) throw invalid("by: needs created_after, where the series begins");
  const isTallied = by !== "minute" && !filter.q && selectors({ ...filter, retried: undefined }).length === 0;
  const found = isTallied
    ? tallied(owner, filter)
    : oneByOne(owner, filter, (await inLabelSpan(core, filter))("created_at"));
  const { rows } = await sql<Group>`
    select status, date_trunc(${by ?? null}::text, created_at, 'UTC') as at, sum(count) as count, sum(cost_usd) as cost
    from (${found}) found group by 1, 2 having sum(count) <> 0 order by 2`.execute(core.db);
  const stats: TaskStats = { total: 0, counts: noCounts(), cost_usd: 0 };
  const series = new Map<string, TaskStats["counts"]>();
  for (const { status, at, count, cost } of rows) {
    stats.total += count;
    stats.counts[status] += count;
    stats.cost_usd += cost ?? 0;
    if (at) series.set(at, { ...(series.get(at) ?? noCounts()), [status]: count });
  }
  return by ? { ...stats, series: [...series].map(([at, counts]) => ({ at, counts })) } : stats;
}
