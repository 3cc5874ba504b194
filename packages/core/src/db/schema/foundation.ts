import type { JsonObject } from "@taskherd/contract/json";
import type { Generated } from "kysely";
import type { JsonColumn } from "../tables.ts";

export const FOUNDATION = `
-- Whole milliseconds, so that a time survives a trip through JavaScript. Tests replace this function.
create function taskherd_now() returns timestamptz language sql stable
  return date_bin('1 ms', statement_timestamp(), timestamptz 'epoch');

-- What Cipher.seal gives, and JSON with such values inside. Changing the key reseals every column of these types.
create domain sealed as text;
create domain sealed_json as jsonb;

create table config (
  only_row boolean primary key default true check (only_row),
  -- Rises with every change that processes cache: settings, providers, users, keys and secrets.
  version int not null default 1,
  settings sealed_json not null default '{}',
  key_check sealed,
  key_salt text not null default gen_random_uuid()
);
insert into config default values;

create table idempotency_keys (
  user_id uuid not null,
  scope text not null,
  key text not null,
  body_hash text not null,
  object_id uuid not null,
  primary key (user_id, scope, key)
);
create index on idempotency_keys (object_id);
`;

declare module "../tables.ts" {
  interface Tables {
    config: {
      version: Generated<number>;
      settings: JsonColumn<JsonObject>;
      key_check: string | null;
      key_salt: Generated<string>;
    };
    idempotency_keys: { user_id: string; scope: string; key: string; body_hash: string; object_id: string };
  }
}
