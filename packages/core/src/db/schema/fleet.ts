import type { Published } from "@taskherd/contract/tools";
import type { Generated } from "kysely";
import type { JsonColumn } from "../tables.ts";

export const FLEET = `
create table workers (
  id uuid primary key,
  state text not null default 'live' check (state in ('live', 'draining', 'lost', 'stopped')),
  host text not null,
  pid int not null,
  version text not null,
  application_name text not null,
  queues text[] not null,
  slots int not null,
  shell text not null,
  lease_ms int not null,
  -- The session lock that the worker holds for as long as its connection lives.
  lock_id int generated always as identity (cycle),
  catalogue_hash text not null,
  created_at timestamptz not null default taskherd_now(),
  connected_at timestamptz not null default taskherd_now(),
  beat_at timestamptz not null default taskherd_now(),
  -- Since when its beats are unbroken. It judges others' silence only over that time.
  steady_since timestamptz not null default taskherd_now()
) with (fillfactor = 50);
create index on workers (state);

create table catalogues (hash text primary key, published json not null);

create table paused_queues (name text primary key);
`;

declare module "../tables.ts" {
  interface Tables {
    workers: {
      id: string;
      state: Generated<"live" | "draining" | "lost" | "stopped">;
      host: string;
      pid: number;
      version: string;
      application_name: string;
      queues: string[];
      slots: number;
      shell: "sandbox" | "approve" | "host";
      lease_ms: number;
      lock_id: Generated<number>;
      catalogue_hash: string;
      created_at: Generated<string>;
      connected_at: Generated<string>;
      beat_at: Generated<string>;
      steady_since: Generated<string>;
    };
    catalogues: { hash: string; published: JsonColumn<Published> };
    paused_queues: { name: string };
  }
}
