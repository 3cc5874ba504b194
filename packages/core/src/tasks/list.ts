import type { Page } from "@taskherd/contract/common";
import type { Task, TaskFilter, TaskListQuery } from "@taskherd/contract/tasks";
import { type SelectQueryBuilder, sql } from "kysely";
import type { Core } from "../core.ts";
import { inPageOrder, type PageRequest, readPage } from "../db/paging.ts";
import type { TaskRow } from "../db/schema/tasks.ts";
import type { Tables } from "../db/tables.ts";
import type { Owner } from "../owner.ts";
import {
  allOf,
  type Condition,
  hasWords,
  IS_ITS_LABEL,
  labelsOf,
  matches,
  ofSort,
  restrictions,
  selectors,
  statusesOf,
} from "./filter.ts";
import { inLabelSpan } from "./label-span.ts";
import { readTasks } from "./read.ts";

export type Found = Pick<TaskRow, "id" | "user_id" | "created_at">;
type Finder = SelectQueryBuilder<Tables, "tasks", Found>;

const COLUMNS = ["id", "user_id", "created_at"] as const;
/** How many tasks are looked through for a word before the index is asked. */
const SKIMMED = 2000;

const where = ({ db }: Core, condition: Condition): Finder => db.selectFrom("tasks").select(COLUMNS).where(condition);

const from = ({ db }: Core, rows: ReturnType<typeof sql>): Finder =>
  db.selectFrom(sql<Found>`(${rows})`.as("tasks")).select(COLUMNS) as Finder;

/** Leaves `q` to the caller. */
async function candidates(core: Core, owner: Owner, filter: TaskFilter, page: PageRequest): Promise<Finder> {
  const [label] = labelsOf(filter);
  if (label) {
    // The label's own index gives the order, so that an old batch is found without passing all that came since.
    const metadata = Object.fromEntries(Object.entries(filter.metadata ?? {}).slice(1));
    const inSpan = await inLabelSpan(core, filter);
    const rest = where(core, matches(owner, { ...filter, metadata, q: undefined })).where(inSpan("created_at"));
    return from(
      core,
      sql`select l.id, tasks.user_id, l.created_at from task_labels l, ${rest} tasks where ${label} and ${IS_ITS_LABEL} and ${inSpan("l.created_at")}`,
    );
  }
  if (selectors(filter).length > 0) return where(core, matches(owner, { ...filter, q: undefined }));
  const ofStatus = where(core, allOf([sql`status = wanted`, ofSort(owner, filter), ...restrictions(filter)]));
  return from(
    core,
    sql`select each.* from unnest(${statusesOf(filter)}::text[]) as wanted, lateral ${inPageOrder(ofStatus, page)} each`,
  );
}

export async function findTasks(core: Core, owner: Owner, filter: TaskFilter, page: PageRequest): Promise<Page<Found>> {
  if (!filter.q) return readPage(await candidates(core, owner, filter, page), page);
  const stretch = { ...page, limit: SKIMMED };
  const nearest = from(
    core,
    sql`select * from ${inPageOrder(await candidates(core, owner, filter, stretch), stretch)} nearest`,
  );
  const skimmed = await readPage(nearest.where(hasWords(filter.q)), page);
  return skimmed.next_cursor ? skimmed : readPage(where(core, matches(owner, filter)), page);
}

export async function listTasks(core: Core, owner: Owner, query: TaskListQuery): Promise<Page<Task>> {
  const { data, next_cursor } = await findTasks(core, owner, query, query);
  const ids = data.map(({ id }) => id);
  const tasks = new Map((await readTasks(core, ids)).map((task) => [task.id, task]));
  // A task can change between the two reads.
  const stillMatches = (task: Task | undefined): task is Task =>
    task !== undefined && (query.status?.includes(task.status) ?? true);
  return { data: ids.map((id) => tasks.get(id)).filter(stillMatches), next_cursor };
}
