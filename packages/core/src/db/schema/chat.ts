import type { Message, Session, StoredFile } from "@taskherd/contract/chat";
import type { JsonObject } from "@taskherd/contract/json";
import type { Generated, Selectable } from "kysely";
import type { JsonColumn, Tables } from "../tables.ts";

export const CHAT = `
create table sessions (
  id uuid primary key,
  user_id uuid not null,
  source text not null,
  -- Where the user last wrote from, which need not be where the session began.
  last_source text not null,
  title text not null default '',
  created_at timestamptz not null default taskherd_now(),
  last_message_at timestamptz not null default taskherd_now(),
  -- Silence counts from here. Notices leave it alone, or a frequent cronjob would keep a session open for ever.
  active_at timestamptz not null default taskherd_now(),
  ended_at timestamptz,
  -- When its facts are due to be extracted, and how often that has been tried.
  extract_at timestamptz,
  extractions smallint not null default 0
);
create unique index sessions_open on sessions (user_id) where ended_at is null;
create index on sessions (user_id, created_at);
create index on sessions (extract_at) where extract_at is not null;

create table messages (
  id uuid primary key,
  user_id uuid not null,
  session_id uuid not null,
  task_id uuid,
  created_at timestamptz not null default taskherd_now(),
  source text not null,
  role text not null,
  content text not null,
  files json not null default '[]',
  metadata jsonb not null default '{}'
);
create index on messages (session_id, created_at);
create index on messages (user_id, created_at) where role = 'user';

create table files (
  id uuid primary key,
  user_id uuid not null,
  -- The task or turn that sent it. Null for a file that the user sent.
  task_id uuid,
  name text not null,
  mime_type text not null,
  size int not null,
  caption text,
  created_at timestamptz not null default taskherd_now()
);
create index on files (task_id);
create index on files (created_at);
`;

export type ChatSource = Session["source"];

declare module "../tables.ts" {
  interface Tables {
    sessions: {
      id: string;
      user_id: string;
      source: ChatSource;
      last_source: ChatSource;
      title: Generated<string>;
      created_at: Generated<string>;
      last_message_at: Generated<string>;
      active_at: Generated<string>;
      ended_at: string | null;
      extract_at: string | null;
      extractions: Generated<number>;
    };
    messages: {
      id: string;
      user_id: string;
      session_id: string;
      task_id: string | null;
      created_at: Generated<string>;
      source: ChatSource;
      role: Message["role"];
      content: string;
      files: JsonColumn<StoredFile[]>;
      metadata: JsonColumn<JsonObject>;
    };
    files: {
      id: string;
      user_id: string;
      task_id: string | null;
      name: string;
      mime_type: string;
      size: number;
      caption: string | null;
      created_at: Generated<string>;
    };
  }
}

export type SessionRow = Selectable<Tables["sessions"]>;
export type MessageRow = Selectable<Tables["messages"]>;
export type FileRow = Selectable<Tables["files"]>;
