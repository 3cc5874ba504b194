import type { Json, JsonObject } from "@taskherd/contract/json";
import type { Pending, TaskError, TaskKind, TaskStatus, TaskTrigger, WaitingOn } from "@taskherd/contract/tasks";
import type { Entry, TaskSpec, Wait } from "@taskherd/engine/journal";
import type { Selectable } from "kysely";
import type { JsonColumn, Tables } from "../tables.ts";

/**
 * Spelt so that only the queue's own indexes fit. Once a long queue has emptied, an index on the status looks cheaper
 * to Postgres, which would then sort the whole of the next backlog for each claim.
 */
export const IS_READY = "status || '' = 'queued'";

export const TASKS = `
-- Narrow, and no index covers what a step changes, so that a step rewrites the row in place.
create table tasks (
  id uuid primary key,
  user_id uuid not null,
  kind text not null,
  trigger text not null,
  queue text not null,
  priority smallint not null,
  depth smallint not null,
  parent_id uuid,
  forked_from uuid,
  cronjob_id uuid,
  session_id uuid,
  metadata_hash uuid not null,
  -- Whether pausing or ending writes to the outbox.
  notifies boolean not null,
  -- Null for a task that can never hold a permit.
  permits json,
  -- Whether it was ever forked. That stays so when its forks are deleted.
  retried boolean not null default false,

  status text not null,
  epoch int not null default 0,
  seq int not null default 0,
  -- Its place in the queue, within its priority. Tasks that have started come first, below zero.
  turn bigint not null,
  worker_id uuid,
  claimed_at timestamptz,
  losses smallint not null default 0,
  inbox json,
  waits json,
  gate text,
  wake_at timestamptz,
  pending json,
  waiting_on json,

  -- That of its last step. Until then it is the one expected, so that the first step need not change it.
  model text,
  steps int not null default 0,
  running_ms bigint not null default 0,
  input_tokens bigint not null default 0,
  cached_tokens bigint not null default 0,
  output_tokens bigint not null default 0,
  cost_usd float8 default 0,
  result text,
  output json,
  error_code text,
  error_message text,
  created_at timestamptz not null default taskherd_now(),
  updated_at timestamptz not null default taskherd_now(),
  started_at timestamptz,
  finished_at timestamptz
) with (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.02);
create index tasks_ready on tasks (queue, priority desc, turn, id) where ${IS_READY};
create index tasks_backlog on tasks (user_id, queue, priority, turn) where ${IS_READY};
create index tasks_running on tasks (worker_id) where status = 'running';
create index tasks_due on tasks (wake_at) where wake_at is not null;
create index tasks_gated on tasks (user_id, gate, priority desc, id) where gate is not null;
create index on tasks (parent_id, created_at) where parent_id is not null;
create index on tasks (cronjob_id, created_at) where cronjob_id is not null;
create index on tasks (session_id, created_at) where session_id is not null;
create index on tasks (forked_from) where forked_from is not null;
create index on tasks (created_at) where retried;
create index tasks_live_turns on tasks (user_id) where kind = 'chat' and finished_at is null;

-- A user's task queues behind that user's own backlog, but beside the head of anyone else's.
-- Not min and max: planned while the table is small, they read the whole backlog on every call.
create function taskherd_next_turn(uuid, text, smallint) returns bigint language plpgsql stable as $$ begin
  return 1 + greatest(0,
    (select turn from tasks where ${IS_READY} and queue = $2 and priority = $3 and turn >= 0 order by turn limit 1),
    (select turn from tasks where ${IS_READY} and queue = $2 and priority = $3 and user_id = $1 order by turn desc limit 1));
end $$;

create table task_specs (
  id uuid primary key,
  user_id uuid not null,
  spec json not null,
  metadata jsonb,
  words tsvector
);

create table journal (
  at timestamptz not null default taskherd_now(),
  task_id uuid not null,
  user_id uuid not null,
  seq int not null,
  type text not null,
  data json not null,
  primary key (task_id, seq)
);

-- Several times quicker than the default, but a server can be built without it.
do $$ begin
  alter table task_specs alter spec set compression lz4;
  alter table journal alter data set compression lz4;
exception when feature_not_supported then null;
end $$;

create table permits (
  user_id uuid not null,
  key text not null,
  task_id uuid not null,
  primary key (user_id, key, task_id)
);
create index on permits (task_id);
`;

/** A task runs only while it holds a permit for each of its keys, and at most `limit` tasks hold one key. */
export interface PermitNeed {
  key: string;
  limit: number;
  /** Kept while the task waits for anything but a person. */
  keptWhileWaiting?: true;
}

export interface StoredWait {
  key: string;
  on: Wait;
  /** Tells this wait from an earlier one of the same effect. */
  id: string;
  /** When the wait ends by itself. */
  until?: string;
  /** Its question has been put to the owner. */
  shown?: true;
}

declare module "../tables.ts" {
  interface Tables {
    tasks: {
      id: string;
      user_id: string;
      kind: TaskKind;
      trigger: TaskTrigger;
      queue: string;
      priority: number;
      depth: number;
      parent_id: string | null;
      forked_from: string | null;
      cronjob_id: string | null;
      session_id: string | null;
      metadata_hash: string;
      notifies: boolean;
      permits: JsonColumn<PermitNeed[] | null>;
      retried: boolean;
      status: TaskStatus;
      epoch: number;
      seq: number;
      turn: number;
      worker_id: string | null;
      claimed_at: string | null;
      losses: number;
      inbox: JsonColumn<Entry[] | null>;
      waits: JsonColumn<StoredWait[] | null>;
      gate: string | null;
      wake_at: string | null;
      pending: JsonColumn<Pending | null>;
      waiting_on: JsonColumn<WaitingOn | null>;
      model: string | null;
      steps: number;
      running_ms: number;
      input_tokens: number;
      cached_tokens: number;
      output_tokens: number;
      cost_usd: number | null;
      result: string | null;
      output: JsonColumn<Json>;
      error_code: TaskError["code"] | null;
      error_message: string | null;
      created_at: string;
      updated_at: string;
      started_at: string | null;
      finished_at: string | null;
    };
    task_specs: { id: string; user_id: string; spec: JsonColumn<TaskSpec>; metadata: JsonColumn<JsonObject | null> };
    journal: { at: string; task_id: string; user_id: string; seq: number; type: string; data: JsonColumn<JsonObject> };
    permits: { user_id: string; key: string; task_id: string };
  }
}

export type TaskRow = Selectable<Tables["tasks"]>;
