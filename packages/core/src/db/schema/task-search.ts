/** What keeps lists quick on millions of tasks. A step touches none of it. */
export const TASK_SEARCH = `
-- A list reads each status apart and merges them. The usual value of a column is left out of its index.
create index on tasks (status, created_at);
create index on tasks (user_id, status, created_at);
create index on tasks (queue, status, created_at) where queue <> 'default';
create index on tasks (kind, status, created_at) where kind <> 'agent';
create index on tasks (trigger, status, created_at) where trigger <> 'user';
create index on tasks (error_code, status, created_at) where error_code is not null;
create index on tasks (model, status, created_at) where model is not null;
create index tasks_ready_since on tasks (queue, updated_at) where status = 'queued';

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
`;

declare module "../tables.ts" {
  interface Tables {
    task_labels: { label: number; created_at: string; id: string; user_id: string };
  }
}
