import { type TaskFilter, taskStatus } from "@taskherd/contract/tasks";
import { type RawBuilder, sql } from "kysely";
import { asId, isAny } from "../db/sql.ts";
import { type Owner, ownedBy } from "../owner.ts";
import { wordQuery } from "./words.ts";

export type Condition = RawBuilder<boolean>;

export const allOf = (conditions: Condition[]): Condition => sql`(${sql.join(conditions, sql` and `)})`;

const equals = (column: string, value: string): Condition => sql`${sql.ref(column)} = ${value}`;
const isAmong = (column: string, values: readonly string[]): Condition =>
  sql`${sql.ref(column)} in (${sql.join(values)})`;

export const statusesOf = ({ status }: TaskFilter): string[] => [...new Set(status ?? taskStatus.options)];

/** Who owns a task, and how it was made or ended. The tallies have these columns too. */
export function ofSort(owner: Owner, { kind = ["agent", "workflow"], ...filter }: TaskFilter): Condition {
  const given = (["queue", "trigger", "error_code"] as const).flatMap((column) =>
    filter[column] === undefined ? [] : equals(column, filter[column]),
  );
  return allOf([ownedBy(owner), isAmong("kind", kind), ...given]);
}

/** Conditions that have an index of their own, which leads to the matches whatever their status. */
export function selectors({ ids, retried, ...filter }: TaskFilter): Condition[] {
  const conditions = (["parent_id", "cronjob_id", "session_id"] as const).flatMap((column) =>
    filter[column] === undefined ? [] : equals(column, asId(filter[column])),
  );
  if (ids) conditions.push(isAny("id", ids.map(asId)));
  if (retried) conditions.push(sql`retried`);
  for (const label of labelsOf(filter))
    conditions.push(sql`exists (select from task_labels l where ${label} and ${IS_ITS_LABEL})`);
  return conditions;
}

export const labelsOf = ({ metadata = {} }: TaskFilter): Condition[] =>
  Object.entries(metadata).map(([key, value]) => sql`l.label = taskherd_label(${key}, ${String(value)})`);

// With two equalities, the planner would take them to be independent and expect a single match.
export const IS_ITS_LABEL: Condition = sql`l.id = tasks.id and l.created_at between tasks.created_at and tasks.created_at`;

/** The remaining conditions, but for the status and `q`. */
export function restrictions({ model, created_after, created_before, retried }: TaskFilter): Condition[] {
  const conditions: Condition[] = [];
  if (model !== undefined) conditions.push(equals("model", model));
  if (created_after) conditions.push(sql`created_at >= ${created_after}`);
  if (created_before) conditions.push(sql`created_at < ${created_before}`);
  if (retried === false) conditions.push(sql`not retried`);
  return conditions;
}

/** Looks at each task in turn, which suits common words. */
export const hasWords = (q: string): Condition =>
  sql`(select words from task_specs s where s.id = tasks.id) @@ ${wordQuery(q)}::tsquery`;

/** Asks the index for every match, which suits rare ones. */
const isFoundByWords = (q: string): Condition =>
  sql`id = any(array(select id from task_specs where words @@ ${wordQuery(q)}::tsquery))`;

/** The whole filter, on the table `tasks`. */
export function matches(owner: Owner, filter: TaskFilter): Condition {
  const { q, ids } = filter;
  const words = q ? [ids ? hasWords(q) : isFoundByWords(q)] : [];
  return allOf([
    ofSort(owner, filter),
    isAmong("status", statusesOf(filter)),
    ...selectors(filter),
    ...restrictions(filter),
    ...words,
  ]);
}
