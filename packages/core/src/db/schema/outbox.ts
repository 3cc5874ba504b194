import type { Delivery } from "@taskherd/contract/deliveries";
import type { Json } from "@taskherd/contract/json";
import type { JsonColumn } from "../tables.ts";

export const OUTBOX = `
create table deliveries (
  id uuid primary key,
  seq bigint generated always as identity,
  user_id uuid not null,
  channel text not null,
  type text not null,
  target text,
  task_id uuid,
  lane text collate "C" not null,
  -- Dropped once it is delivered.
  payload json,
  bytes int not null,
  progress json,
  status text not null default 'pending' check (status in ('pending', 'delivered', 'failed')),
  attempts int not null default 0,
  last_error text,
  -- While an attempt is under way, this is when its lease ends.
  next_attempt_at timestamptz default taskherd_now(),
  lease uuid,
  failing_since timestamptz,
  created_at timestamptz not null default taskherd_now(),
  check ((status = 'pending') = (next_attempt_at is not null))
) with (autovacuum_vacuum_scale_factor = 0.01);
create index deliveries_due on deliveries (channel, lane, next_attempt_at, seq) where status = 'pending';
create index deliveries_in_order on deliveries (channel, lane, seq) where status = 'pending';
create index on deliveries (created_at);
create index on deliveries (user_id, created_at);
create index on deliveries (task_id) where task_id is not null;

create table webhook_secrets (
  user_id uuid primary key references users on delete cascade,
  secret sealed not null
);
`;

declare module "../tables.ts" {
  interface Tables {
    deliveries: Delivery & {
      seq: number;
      lane: string;
      bytes: number;
      payload: JsonColumn<Json>;
      progress: JsonColumn<Json>;
      lease: string | null;
      failing_since: string | null;
    };
    webhook_secrets: { user_id: string; secret: string };
  }
}
