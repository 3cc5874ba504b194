import type { JsonObject } from "@taskherd/contract/json";
import type { Generated } from "kysely";
import type { JsonColumn } from "../tables.ts";

export const SPENDING = `
-- The ledger, which outlives tasks. Each worker adds to rows of its own, so that commits never wait for each other.
create table usage (
  user_id uuid not null,
  minute timestamptz not null,
  model text not null,
  metadata_hash uuid not null,
  worker_id uuid not null,
  metadata jsonb,
  calls int not null,
  input_tokens bigint not null,
  cached_tokens bigint not null,
  output_tokens bigint not null,
  cost_usd float8,
  primary key (user_id, minute, model, metadata_hash, worker_id)
) with (fillfactor = 80);

-- Running totals, kept only where there is a limit, and changed only under the user's lock.
create table accounts (
  user_id uuid not null,
  kind text not null check (kind in ('task', 'budget', 'day', 'month')),
  key text not null,
  -- Only a budget keeps its cap here.
  max_cost_usd float8,
  -- Decimal, so that ten calls of a cent make ten cents.
  cost_usd numeric not null default 0,
  tokens bigint not null default 0,
  primary key (user_id, kind, key)
) with (fillfactor = 70);
`;

declare module "../tables.ts" {
  interface Tables {
    accounts: {
      user_id: string;
      kind: "task" | "budget" | "day" | "month";
      key: string;
      max_cost_usd: number | null;
      cost_usd: Generated<string>;
      tokens: Generated<number>;
    };
    usage: {
      user_id: string;
      minute: string;
      model: string;
      metadata_hash: string;
      worker_id: string;
      metadata: JsonColumn<JsonObject | null>;
      calls: number;
      input_tokens: number;
      cached_tokens: number;
      output_tokens: number;
      cost_usd: number | null;
    };
  }
}
