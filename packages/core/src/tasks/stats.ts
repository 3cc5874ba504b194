import type { TaskStats, TaskStatsQuery } from "@taskherd/contract/task-admin";
import { taskStatus } from "@taskherd/contract/tasks";
import { sql } from "kysely";
import type { Core } from "../core.ts";
import { invalid } from "../errors.ts";
import type { Owner } from "../owner.ts";
import { matchingTasks } from "./list.ts";

const noCounts = (): TaskStats["counts"] =>
  Object.fromEntries(taskStatus.options.map((status) => [status, 0])) as TaskStats["counts"];

export async function taskStatsOf(core: Core, owner: Owner, { by, ...filter }: TaskStatsQuery): Promise<TaskStats> {
  if (by && !filter.created_after) throw invalid("by: needs created_after, where the series begins");
  const span = sql<string | null>`date_trunc(${by ?? null}::text, created_at, 'UTC')`;
  const rows = await matchingTasks(core, owner, filter)
    .select(["status", span.as("at"), sql<number>`count(*)`.as("count"), sql<number | null>`sum(cost_usd)`.as("cost")])
    .groupBy(["status", "at"])
    .orderBy("at")
    .execute();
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
