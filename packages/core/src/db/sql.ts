import { type RawBuilder, sql } from "kysely";
import { v7, validate } from "uuid";

/** A statement that is planned once per connection. For the hot path; Kysely builds the rest. */
export interface Statement<Row> {
  name: string;
  text: string;
  /** Only carries the type. */
  row?: Row;
}

export const statement = <Row>(name: string, text: string): Statement<Row> => ({ name, text });

/** A statement's array of ids. The subquery hides their number, or Postgres would plan it anew on every run. */
export const idsIn = (parameter: string): string => `array(select unnest(${parameter}::uuid[]))`;

/** The database's clock, which decides every lease and due time. */
export const NOW: RawBuilder<string> = sql`taskherd_now()`;

export const fromNow = (ms: number): RawBuilder<string> => sql`taskherd_now() + ${ms}::float8 * interval '1 ms'`;

/** Milliseconds until a time: negative if it has passed, null if it is null. */
export const msUntil = (time: RawBuilder<unknown>): RawBuilder<number | null> =>
  sql`(extract(epoch from ${time} - taskherd_now()) * 1000)::float8`;

/** `column = any(…)`, with one parameter however many values there are. */
export const isAny = (column: string, values: readonly unknown[]): RawBuilder<boolean> =>
  sql`${sql.ref(column)} = any(${values})`;

export const newId = (): string => v7();

const NO_SUCH_ID = "00000000-0000-0000-0000-000000000000";

/** Ids are opaque to callers, so one that is no UUID is simply not found. */
export const asId = (text: string): string => (validate(text) ? text.toLowerCase() : NO_SUCH_ID);
