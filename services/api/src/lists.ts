import { Readable } from "node:stream";
import type { Page } from "@taskherd/contract/common";
import { badCursor, type PageRequest } from "@taskherd/core/db/paging";
import type { FastifyReply, FastifyRequest } from "fastify";
import { accepts } from "./http.ts";

const NDJSON = "application/x-ndjson";
const EXPORT_PAGE = 500;

/** One page, or with `Accept: application/x-ndjson` every match, a line each. */
export async function sendList<Query extends object, Found extends Page<unknown>>(
  request: FastifyRequest & { query: Query },
  reply: FastifyReply,
  read: (query: Query) => Found | Promise<Found>,
): Promise<Found> {
  if (!accepts(request, NDJSON)) return read(request.query);
  const query = { ...request.query, limit: EXPORT_PAGE };
  // Read before the answer begins, so that a bad query still gets its error.
  let page = await read(query);
  async function* lines(): AsyncGenerator<string> {
    for (;;) {
      yield page.data.map((item) => `${JSON.stringify(item)}\n`).join("");
      if (page.next_cursor === null) return;
      page = await read({ ...query, cursor: page.next_cursor });
    }
  }
  return reply.type(NDJSON).send(Readable.from(lines(), { objectMode: false })) as never;
}

/**
 * Pages through a list that is read whole. A cursor names the item that comes next, so that deleting those already seen
 * skips none, and its place, for when that item has gone too.
 */
export const pagesOf =
  <Item>(items: readonly Item[], keyOf: (item: Item) => string) =>
  ({ limit, cursor }: PageRequest): Page<Item> => {
    const start = cursor ? startOf(items.map(keyOf), cursor) : 0;
    const end = start + limit;
    const next = items[end];
    return {
      data: items.slice(start, end),
      next_cursor: next ? Buffer.from(`${end} ${keyOf(next)}`).toString("base64url") : null,
    };
  };

function startOf(keys: string[], cursor: string): number {
  const [, place, key = ""] = /^(\d+) (.*)$/s.exec(Buffer.from(cursor, "base64url").toString()) ?? [];
  if (!place) throw badCursor();
  return keys.includes(key) ? keys.indexOf(key) : Number(place);
}
