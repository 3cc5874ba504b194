import type { TaskRow } from "./tasks.ts";

const talliesOf = (row: string, sign: string): string => `
  ${row}.user_id, ${row}.kind, ${row}.queue, ${row}.trigger, ${row}.error_code,
  case when ${row}.finished_at is null then 'queued' else ${row}.status end,
  ${sign}, ${sign} * case when ${row}.finished_at is not null then ${row}.cost_usd::numeric end`;

/** What keeps lists and counts quick on millions of tasks. A step touches none of it. */
export const TASK_SEARCH = `
-- A list reads each status apart and merges them. The usual value of a column is left out of its index.
create index on tasks (status, created_at, id);
create index on tasks (user_id, status, created_at, id);
create index on tasks (queue, status, created_at, id) where queue <> 'default';
create index on tasks (kind, status, created_at, id) where kind <> 'agent';
create index on tasks (trigger, status, created_at, id) where trigger <> 'user';
create index on tasks (error_code, status, created_at, id) where error_code is not null;
create index on tasks (model, status, created_at, id) where model is not null;
create index tasks_continuing on tasks (user_id) where status = 'queued' and turn < 0;

-- An insert only appends to the index's pending list, which a chore empties.
create index task_words on task_specs using gin (words);

-- A row for each field of a task's metadata.
create function taskherd_label(text, text) returns bigint language sql immutable
  return hashtextextended($2, hashtextextended($1, 0));
create table task_labels (
  label bigint not null,
  created_at timestamptz not null,
  id uuid not null,
  user_id uuid not null,
  primary key (label, created_at, id)
);

-- Sums to the number of tasks, with every task that has not ended counted as queued. Writers only append, so that
-- they wait for nobody, and a chore adds the rows up.
create table task_tallies (
  user_id uuid not null,
  kind text not null,
  queue text not null,
  trigger text not null,
  error_code text,
  status text not null,
  count bigint not null,
  cost_usd numeric
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

create function taskherd_tally_rows() returns trigger language plpgsql as $$ begin
  insert into task_tallies
  select a, b, c, d, e, f, sum(count), sum(cost)
  from (select ${talliesOf("t", "tg_argv[0]::int")} from changed t) as each (a, b, c, d, e, f, count, cost)
  group by a, b, c, d, e, f;
  return null;
end $$;
create trigger tally_inserts after insert on tasks referencing new table as changed
  execute function taskherd_tally_rows('1');
create trigger tally_deletes after delete on tasks referencing old table as changed
  execute function taskherd_tally_rows('-1');

create function taskherd_tally_move() returns trigger language plpgsql as $$ begin
  insert into task_tallies values (${talliesOf("old", "-1")}), (${talliesOf("new", "1")});
  return null;
end $$;
create trigger tally_moves after update of finished_at, queue on tasks for each row
  when ((old.finished_at is null) <> (new.finished_at is null) or old.queue <> new.queue)
  execute function taskherd_tally_move();
`;

type Tallied = "user_id" | "kind" | "queue" | "trigger" | "error_code" | "status" | "cost_usd";

declare module "../tables.ts" {
  interface Tables {
    task_labels: { label: number; created_at: string; id: string; user_id: string };
    task_tallies: Pick<TaskRow, Tallied> & { count: number };
  }
}
