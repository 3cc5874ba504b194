import type { ColumnType } from "kysely";

/** Each file in `schema/` adds its tables. */
// biome-ignore lint/suspicious/noEmptyInterface: filled by declaration merging
export interface Tables {}

/** A json or jsonb column: parsed when read, written as text because `pg` would send an array as a Postgres array. */
export type JsonColumn<T> = ColumnType<T, null extends T ? string | null | undefined : string, string | null>;
