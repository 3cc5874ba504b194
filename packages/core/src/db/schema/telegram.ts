import type { JsonObject } from "@taskherd/contract/json";
import type { TelegramAccount } from "@taskherd/contract/telegram";
import type { Generated } from "kysely";
import type { JsonColumn } from "../tables.ts";

export const TELEGRAM = `
create table telegram_accounts (
  id uuid primary key,
  telegram_id text not null unique,
  username text,
  name text not null,
  status text not null default 'pending' check (status in ('pending', 'approved', 'rejected')),
  user_id uuid references users on delete set null,
  model text,
  told_to_wait_at timestamptz,
  created_at timestamptz not null default taskherd_now()
);
create index on telegram_accounts (user_id);
create index on telegram_accounts (created_at);

-- At most one row: the process that polls, and the last update whose effects are committed.
create table telegram_poller (
  one boolean primary key default true check (one),
  process text not null,
  bot_id bigint,
  update_id bigint,
  updated_at timestamptz
);

-- Messages that Telegram has forgotten and that no turn has taken yet.
create table telegram_inbox (
  seq bigint generated always as identity primary key,
  account_id uuid not null references telegram_accounts on delete cascade,
  user_id uuid not null references users on delete cascade,
  message json not null,
  received_at timestamptz not null default taskherd_now()
);
create index on telegram_inbox (account_id, seq);
`;

declare module "../tables.ts" {
  interface Tables {
    telegram_accounts: {
      id: string;
      telegram_id: string;
      username: string | null;
      name: string;
      status: Generated<TelegramAccount["status"]>;
      user_id: string | null;
      model: string | null;
      told_to_wait_at: string | null;
      created_at: Generated<string>;
    };
    telegram_poller: {
      one: Generated<boolean>;
      process: string;
      bot_id: number | null;
      update_id: number | null;
      updated_at: string | null;
    };
    telegram_inbox: {
      seq: Generated<number>;
      account_id: string;
      user_id: string;
      message: JsonColumn<JsonObject>;
      received_at: Generated<string>;
    };
  }
}
