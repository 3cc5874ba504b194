import type { Generated } from "kysely";

export const SEARCH = `
-- A row is a chat message, or a passage of a task's journal. A row for each step would add a third to a task's size.
create table search_index (
  at timestamptz not null,
  user_id uuid not null,
  -- The message or the task.
  ref uuid not null,
  session_id uuid,
  first_seq int,
  last_seq int,
  -- Whether the words have their positions. If not, a match is only a candidate.
  exact boolean not null,
  source text not null,
  -- The initial of the role of each message in the row.
  roles text not null,
  words tsvector not null
);
create index on search_index (user_id, at);
create index on search_index (ref) where last_seq is not null;
-- Every search reads the whole pending list, so it is kept short.
create index on search_index using gin (words) with (gin_pending_list_limit = 512);

create table unindexed_messages (id uuid not null) with (autovacuum_vacuum_scale_factor = 0);

-- Every claim adds a row, since only a claimed task says anything. With no index, that costs next to nothing.
create table unindexed_tasks (id uuid not null, user_id uuid not null, indexed_seq int not null default -1)
  with (autovacuum_vacuum_scale_factor = 0.01);

-- The users whose tasks are indexed. Those from before the first search follow, newest first, as far as the cursor.
create table searchers (user_id uuid primary key, behind boolean not null default true, cursor text);
create index on searchers (user_id) where behind;

create table memories (
  id uuid primary key,
  user_id uuid not null,
  session_id uuid,
  content text not null,
  source text not null,
  words tsvector not null,
  created_at timestamptz not null default taskherd_now()
);
create index on memories (user_id, created_at);
`;

declare module "../tables.ts" {
  interface Tables {
    unindexed_messages: { id: string };
    unindexed_tasks: { id: string; user_id: string };
    searchers: { user_id: string; behind: Generated<boolean>; cursor: string | null };
    memories: {
      id: string;
      user_id: string;
      session_id: string | null;
      content: string;
      source: string;
      words: string;
      created_at: Generated<string>;
    };
  }
}
