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

create table api_keys (
  id uuid primary key,
  user_id uuid not null references users on delete cascade,
  hash text not null unique,
  scope text not null check (scope in ('full', 'read', 'metrics')),
  created_at timestamptz not null default taskherd_now()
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
      created_at: Generated<string>;
    };
  }
}
