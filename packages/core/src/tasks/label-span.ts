import type { TaskFilter } from "@taskherd/contract/tasks";
import { sql } from "kysely";
import type { Core } from "../core.ts";
import { type Condition, labelsOf, statusesOf } from "./filter.ts";

type Span = Record<"first" | "last", string | null>;

/**
 * When the tasks with the filter's metadata were created, and those with its statuses. That changes no result, but
 * such tasks mostly come together, and the planner cannot know it unless it is told the times.
 */
export async function inLabelSpan(core: Core, filter: TaskFilter): Promise<(column: string) => Condition> {
  const spans = labelsOf(filter).map(
    (label) => sql`select min(created_at) as first, max(created_at) as last from task_labels l where ${label}`,
  );
  if (spans.length === 0) return () => sql`true`;
  spans.push(sql`
    select min(first), max(last) from unnest(${statusesOf(filter)}::text[]) as wanted,
    lateral (select min(created_at) as first, max(created_at) as last from tasks where status = wanted) each`);
  const shared = sql<Span>`
    select max(first) as first, case when every(last is not null) then min(last) end as last
    from (${sql.join(spans, sql` union all `)}) spans`;
  const { first, last } = (await shared.execute(core.db)).rows[0] as Span;
  return (column) => sql`${sql.ref(column)} between ${first} and ${last}`;
}
