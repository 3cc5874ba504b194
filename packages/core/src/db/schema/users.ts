import type { Generated } from "kysely";

export const USERS = `
create table users (
  id uuid primary key,
  name text not null,
  external_id text unique,
  role text not null check (role in ('admin', 'member')),
  max_running int,
  max_cost_usd_per_day float8,
  max_cost_usd_per_month float8,
  created_at timestamptz not null default taskherd_now()
);
create index on users (created_at);

create table api_keys (
  id uuid primary key,
  user_id uuid not null references users on delete cascade,
  hash text not null unique,
  scope text not null check (scope in ('full', 'read', 'metrics')),
  name text,
  from_variable boolean not null default false,
  revoked_at timestamptz,
  created_at timestamptz not null default taskherd_now()
);
create index on api_keys (user_id, created_at);

create table sign_in_codes (hash text primary key, expires_at timestamptz not null);

create table read_tokens (
  id uuid primary key,
  user_id uuid not null references users on delete cascade,
  task_id uuid not null,
  hash text not null unique,
  expires_at timestamptz not null
);
create index on read_tokens (expires_at);

create table secrets (
  user_id uuid not null references users on delete cascade,
  name text not null,
  value sealed not null,
  updated_at timestamptz not null,
  primary key (user_id, name)
);
`;

declare module "../tables.ts" {
  interface Tables {
    users: {
      id: string;
      name: string;
      external_id: string | null;
      role: "admin" | "member";
      max_running: number | null;
      max_cost_usd_per_day: number | null;
      max_cost_usd_per_month: number | null;
      created_at: Generated<string>;
    };
    api_keys: {
      id: string;
      user_id: string;
      hash: string;
      scope: "full" | "read" | "metrics";
      name: string | null;
      /** It came from TASKHERD_ADMIN_KEY. */
      from_variable: Generated<boolean>;
      revoked_at: string | null;
      created_at: Generated<string>;
    };
    sign_in_codes: { hash: string; expires_at: string };
    read_tokens: { id: string; user_id: string; task_id: string; hash: string; expires_at: string };
    secrets: { user_id: string; name: string; value: string; updated_at: string };
  }
}
