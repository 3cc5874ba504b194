import type { Page } from "@taskherd/contract/common";
import type { Task, TaskFilter, TaskListQuery } from "@taskherd/contract/tasks";
import type { TaskSpec } from "@taskherd/engine/journal";
import { type RawBuilder, type SelectQueryBuilder, sql } from "kysely";
import type { Core } from "../core.ts";
import { mapPage, readPage } from "../db/paging.ts";
import { asId, isAny } from "../db/sql.ts";
import type { Tables } from "../db/tables.ts";
import { type Owner, ownedBy } from "../owner.ts";
import { CLAIM_MS, viewOfFull } from "./read.ts";

const inSpec = (condition: RawBuilder<unknown>): RawBuilder<boolean> =>
  sql`exists (select from task_specs s where s.id = tasks.id and ${condition})`;

/** The owner's tasks that match, with no column selected yet. */
export function matchingTasks(
  core: Core,
  owner: Owner,
  filter: TaskFilter,
): SelectQueryBuilder<Tables, "tasks", object> {
  const {
    ids,
    status,
    kind = ["agent", "workflow"],
    retried,
    q,
    created_after,
    created_before,
    metadata = {},
  } = filter;
  let query = core.db.selectFrom("tasks").where(ownedBy(owner)).where("kind", "in", kind);
  if (ids) query = query.where(isAny("id", ids.map(asId)));
  if (status) query = query.where("status", "in", status);
  for (const column of ["queue", "trigger", "model", "error_code"] as const) {
    if (filter[column] !== undefined) query = query.where(column, "=", filter[column]);
  }
  for (const column of ["parent_id", "cronjob_id", "session_id"] as const) {
    if (filter[column] !== undefined) query = query.where(column, "=", asId(filter[column]));
  }
  if (created_after) query = query.where("created_at", ">=", created_after);
  if (created_before) query = query.where("created_at", "<", created_before);
  if (retried !== undefined) {
    query = query.where(sql<boolean>`exists (select from tasks f where f.forked_from = tasks.id) = ${retried}`);
  }
  if (q) query = query.where(inSpec(sql`strpos(lower(concat(spec->>'name', ' ', spec->>'prompt')), lower(${q})) > 0`));
  for (const [key, value] of Object.entries(metadata))
    query = query.where(inSpec(sql`metadata->>${key} = ${String(value)}`));
  return query;
}

export async function listTasks(core: Core, owner: Owner, query: TaskListQuery): Promise<Page<Task>> {
  const rows = matchingTasks(core, owner, query)
    .selectAll("tasks")
    .select(sql<TaskSpec>`(select spec from task_specs s where s.id = tasks.id)`.as("spec"))
    .select(sql.raw<number | null>(CLAIM_MS).as("claim_ms"));
  return mapPage(await readPage(rows, query), viewOfFull);
}
