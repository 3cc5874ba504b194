import type { Page } from "@taskherd/contract/common";
import { type SelectQueryBuilder, sql } from "kysely";
import { z } from "zod";
import { invalid } from "../errors.ts";

export interface PageRequest {
  limit: number;
  cursor?: string;
  order?: "newest" | "oldest";
}

const position = z.tuple([z.iso.datetime(), z.guid()]);

/**
 * The query for a page, and for one row more, which tells whether another page follows. Its index should end at
 * `created_at`. With the id in it, Postgres would look up ids there while the table is tiny, and keep that plan.
 */
export function inPageOrder<DB, Table extends keyof DB, Row>(
  query: SelectQueryBuilder<DB, Table, Row>,
  { limit, cursor, order }: PageRequest,
  table?: string,
): SelectQueryBuilder<DB, Table, Row> {
  const [time, id] = ["created_at", "id"].map((column) => sql.ref(table ? `${table}.${column}` : column));
  const [beyond, direction] = order === "oldest" ? [sql`>`, sql`asc`] : [sql`<`, sql`desc`];
  if (cursor) {
    const [lastTime, lastId] = decode(cursor);
    query = query.where(sql<boolean>`(${time}, ${id}) ${beyond} (${lastTime}::timestamptz, ${lastId}::uuid)`);
  }
  return query.orderBy(sql`${time} ${direction}, ${id} ${direction}`).limit(limit + 1);
}

/** One page of rows that have `created_at` and `id`. In a join, name the `table` that has them. */
export async function readPage<DB, Table extends keyof DB, Row extends { id: string; created_at: string }>(
  query: SelectQueryBuilder<DB, Table, Row>,
  request: PageRequest,
  table?: string,
): Promise<Page<Row>> {
  const { limit } = request;
  const rows = await inPageOrder(query, request, table).execute();
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  const next = last ? Buffer.from(`${last.created_at} ${last.id}`).toString("base64url") : null;
  return { data: rows.slice(0, limit) as Row[], next_cursor: next };
}

export const badCursor = (): Error => invalid("cursor: pass the next_cursor of an earlier page, unchanged");

function decode(cursor: string): [string, string] {
  const parsed = position.safeParse(Buffer.from(cursor, "base64url").toString().split(" "));
  if (!parsed.success) throw badCursor();
  return parsed.data;
}

export const mapPage = <A, B>(page: Page<A>, view: (row: A) => B): Page<B> => ({ ...page, data: page.data.map(view) });
