import type { ProviderPatch } from "@taskherd/contract/providers";
import type { Generated } from "kysely";
import type { JsonColumn } from "../tables.ts";

export const PROVIDERS = `
create table providers (
  id uuid primary key,
  -- What the API calls its id.
  handle text not null,
  -- Holds only changes to a provider that the environment defines.
  amends boolean not null,
  fields jsonb not null,
  api_key sealed,
  created_at timestamptz not null default taskherd_now()
);
create unique index on providers (lower(handle));

-- The row's lock makes workers take turns at a provider that has limits.
create table provider_paces (
  provider text primary key,
  -- The first start that no call has been promised.
  free_at timestamptz not null default taskherd_now(),
  started_at timestamptz not null default taskherd_now(),
  gap_ms float8 not null default 1000,
  -- When tasks were last woken at its gate, and until when they will keep it busy.
  woken_at timestamptz not null default 'epoch',
  woken_until timestamptz not null default 'epoch'
) with (fillfactor = 20);

create table provider_loads (
  provider text not null,
  worker_id uuid not null references workers on delete cascade,
  calls int not null,
  waiting int not null,
  primary key (provider, worker_id)
) with (fillfactor = 20);

create table model_pauses (model text primary key, until timestamptz not null);

create index tasks_paced on tasks (gate, user_id) where gate like 'provider:%';
`;

declare module "../tables.ts" {
  interface Tables {
    providers: {
      id: string;
      handle: string;
      amends: boolean;
      fields: JsonColumn<Omit<ProviderPatch, "api_key">>;
      api_key: string | null;
      created_at: Generated<string>;
    };
    provider_paces: { provider: string; free_at: string; woken_at: string; woken_until: string };
    model_pauses: { model: string; until: string };
  }
}
