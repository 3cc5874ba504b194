import type { Cronjob, CronjobRun, Reminder } from "@taskherd/contract/schedules";
import type { TaskInput } from "@taskherd/contract/tasks";
import type { Generated, Selectable } from "kysely";
import type { JsonColumn, Tables } from "../tables.ts";

export const SCHEDULES = `
create table cronjobs (
  id uuid primary key,
  user_id uuid not null references users on delete cascade,
  name text not null,
  schedule text not null,
  timezone text,
  -- The zone that next_run_at was worked out in: its own, or that of the settings.
  zone text not null,
  action_type text not null,
  prompt text,
  task json not null,
  attached_skills json not null,
  overlap text not null,
  catch_up_seconds bigint,
  webhook_url text,
  signer_id uuid not null,
  bytes int generated always as (coalesce(octet_length(prompt), 0) + octet_length(task::text)) stored,
  enabled boolean not null,
  next_run_at timestamptz check (enabled = (next_run_at is not null)),
  -- The newest slot on record. No later edit, and no clock that goes back, can lead to it again.
  last_slot timestamptz,
  recorded_runs bigint not null default 0,
  last_run_at timestamptz,
  last_run_task_id uuid,
  created_at timestamptz not null default taskherd_now()
);
create index cronjobs_due on cronjobs (next_run_at) where next_run_at is not null;
create index on cronjobs (created_at);
create index on cronjobs (user_id, created_at);
create index tasks_of_cronjob_under_way on tasks (cronjob_id)
  where cronjob_id is not null and status in ('queued', 'running', 'waiting');

create table cronjob_runs (
  id uuid primary key,
  cronjob_id uuid not null references cronjobs on delete cascade,
  user_id uuid not null,
  slot timestamptz not null,
  by_hand boolean not null,
  outcome text not null,
  task_id uuid,
  created_at timestamptz not null default taskherd_now()
);
create unique index on cronjob_runs (cronjob_id, slot) where not by_hand;
create index on cronjob_runs (cronjob_id, created_at);

create table reminders (
  id uuid primary key,
  user_id uuid not null references users on delete cascade,
  name text,
  message text not null,
  at timestamptz not null,
  timezone text,
  webhook_url text,
  signer_id uuid not null,
  status text not null default 'pending',
  delivered_at timestamptz,
  created_at timestamptz not null default taskherd_now()
);
create index reminders_due on reminders (at) where status = 'pending';
create index on reminders (created_at);
create index on reminders (user_id, created_at);
`;

declare module "../tables.ts" {
  interface Tables {
    cronjobs: Omit<Cronjob, "description" | "last_run_status" | "task" | "attached_skills" | "created_at"> & {
      zone: string;
      task: JsonColumn<TaskInput>;
      attached_skills: JsonColumn<string[]>;
      signer_id: string;
      last_slot: string | null;
      recorded_runs: Generated<number>;
      created_at: Generated<string>;
    };
    cronjob_runs: CronjobRun & {
      id: string;
      cronjob_id: string;
      user_id: string;
      by_hand: boolean;
      created_at: Generated<string>;
    };
    reminders: Omit<Reminder, "status" | "created_at"> & {
      signer_id: string;
      status: Generated<Reminder["status"]>;
      created_at: Generated<string>;
    };
  }
}

export type CronjobRow = Selectable<Tables["cronjobs"]>;
export type ReminderRow = Selectable<Tables["reminders"]>;
