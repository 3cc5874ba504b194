/** The `created_at` of the tallies that span all hours. */
export const EVER = "'-infinity'::timestamptz";

export const TALLIED = "user_id, kind, queue, trigger, error_code, retried, status, model";

/** A running task is tallied as a new one: queued, with no model or cost. So no step, and few claims, move a tally. */
const tallyOf = (row: string, sign: string): string => `
  taskherd_hour(${row}.created_at), ${row}.user_id, ${row}.kind, ${row}.queue, ${row}.trigger, ${row}.error_code, ${row}.retried,
  case when ${row}.status = 'running' then 'queued' else ${row}.status end,
  case when ${row}.status <> 'running' then ${row}.model end,
  ${sign}, ${sign} * case when ${row}.status <> 'running' then ${row}.cost_usd::numeric end`;

/** What keeps counts quick on millions of tasks. */
export const TASK_TALLIES = `
create function taskherd_hour(timestamptz) returns timestamptz language sql immutable
  return date_bin('1 hour', $1, timestamptz 'epoch');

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
  select hour, ${TALLIED}, sum(count), sum(cost)
  from (select ${tallyOf("t", "tg_argv[0]::int")} from changed t) as each (hour, ${TALLIED}, count, cost)
  group by hour, ${TALLIED};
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
create trigger tally_moves after update of status, queue, retried on tasks for each row
  when (new.status <> 'running' or old.queue <> new.queue
    or (old.status <> 'running' and (old.seq > 0 or old.model is not null)))
  execute function taskherd_tally_move();
`;
