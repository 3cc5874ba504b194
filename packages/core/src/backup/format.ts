// A backup is gzipped JSON, one value a line. An object begins a part, and the arrays or strings after it are that
// table's rows or that file's bytes in base64. Values are in Postgres's text form, which is exact for every type.
import type pg from "pg";
import { TABLE_NAMES } from "../db/migrate.ts";

export const FORMAT = "taskherd-backup-1";

export interface Header {
  format: typeof FORMAT;
  version: string;
  migrations: string[];
}

export type FilePart = { path: string } & (
  | { kind: "folder" | "file"; mode: number }
  | { kind: "link"; target: string }
);
export type Part = { kind: "table"; name: string; columns: string[] } | FilePart | { kind: "end" };

/** What the data folder holds besides the embedded database and the keys. */
export const FOLDERS = ["workspaces", "skills", "skills_agent", "files"];

export interface Table {
  name: string;
  columns: { name: string; type: string; identity: boolean }[];
}

const TABLES = `
  select name, (
    select json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod), 'identity', attidentity <> '') order by attnum)
    from pg_attribute where attrelid = to_regclass(name) and attnum > 0 and not attisdropped and attgenerated = ''
  ) as columns
  from unnest($1::text[]) with ordinality as ours(name, place) where to_regclass(name) is not null order by place`;

export const tablesIn = async (client: pg.ClientBase): Promise<Table[]> =>
  (await client.query(TABLES, [TABLE_NAMES])).rows;
