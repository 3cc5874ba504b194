/** The `created_at` of the tallies that span all hours. */
export const EVER = "'-infinity'::timestamptz";

export const hourOf = (time: string): string => `date_bin('1 hour', ${time}, timestamptz 'epoch')`;

export const TALLY_KEY = "created_at, user_id, kind, queue, trigger, error_code, retried, status, model";

/** A task that has not ended is tallied as queued, and once it has started, with no model. So a step moves no tally. */
const tallyOf = (row: string, sign: string): string => `
  ${hourOf(`${row}.created_at`)}, ${row}.user_id, ${row}.kind, ${row}.queue, ${row}.trigger, ${row}.error_code, ${row}.retried,
  case when ${row}.finished_at is null then 'queued' else ${row}.status end,
  case when ${row}.finished_at is not null or ${row}.started_at is null then ${row}.model end,
  ${sign}, ${sign} * case when ${row}.finished_at is not null then ${row}.cost_usd::numeric end`;

/** What keeps counts quick on millions of tasks. */
export const TASK_TALLIES = `
-- Each task is counted twice: in the hour of its creation, and in a row for all time.
create table task_tallies (
  created_at timestamptz not null,
  user_id uuid not null,
  kind text not null,
  queue text not null,
  trigger text not null,
  error_code text,
  retried boolean not null,
  status text not null,
  model text,
  count bigint not null,
  cost_usd numeric
) with (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000);
create index on task_tallies (user_id, created_at);
create index on task_tallies (created_at);

-- Writers only append here, so that they wait for nobody, and a chore adds the rows to the tallies.
create table task_tally_changes (like task_tallies)
  with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

create function taskherd_tally_rows() returns trigger language plpgsql as $$ begin
  insert into task_tally_changes
  select ${TALLY_KEY}, sum(count), sum(cost)
  from (select ${tallyOf("t", "tg_argv[0]::int")} from changed t) as each (${TALLY_KEY}, count, cost)
  group by ${TALLY_KEY};
  return null;
end $$;
create trigger tally_inserts after insert on tasks referencing new table as changed
  execute function taskherd_tally_rows('1');
create trigger tally_deletes after delete on tasks referencing old table as changed
  execute function taskherd_tally_rows('-1');

create function taskherd_tally_move() returns trigger language plpgsql as $$ begin
  insert into task_tally_changes values (${tallyOf("old", "-1")}), (${tallyOf("new", "1")});
  return null;
end $$;
create trigger tally_moves after update of finished_at, queue, retried on tasks for each row
  when ((old.finished_at is null) <> (new.finished_at is null) or old.queue <> new.queue or old.retried <> new.retried)
  execute function taskherd_tally_move();
create trigger tally_starts after update of started_at on tasks for each row
  when (old.model is not null and old.started_at is null)
  execute function taskherd_tally_move();
`;
