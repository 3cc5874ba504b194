import type { Message } from "@taskherd/contract/chat";
import { type RawBuilder, sql } from "kysely";
import { type Core, transact } from "../core.ts";
import { asId } from "../db/sql.ts";
import type { Owner } from "../owner.ts";
import { type Found, type Hit, hitsIn } from "./hits.ts";
import { exactly, loosely, ranking } from "./match.ts";
import { parseQuery, type Query } from "./query.ts";
import type { Source } from "./transcript.ts";
import { markOf } from "./words.ts";

export interface HistoryRequest {
  query?: string;
  /** In UTC. The start is included and the end is not. */
  start?: string;
  end?: string;
  source?: Source;
  role?: Message["role"];
  session_id?: string;
  limit: number;
  offset: number;
}

export interface History {
  hits: Hit[];
  total: number;
  /** Set when `total` is no exact count: not every candidate was read, or only the newest matches were ranked. */
  estimate?: "about" | "newest";
}

/** Up to this many matches are all ranked. */
const RANKED = 7000;
/** Of more, only the newest are, which keeps a search for a common word quick. */
const NEWEST = 500;
/** So they are if that many turn up among this many of the owner's newest rows. */
const RECENT_ROWS = 12_000;
/** Candidates beyond the page, in place of those that turn out not to match. */
const SPARE = 400;
const READ_TOGETHER = 100;

const COLUMNS = sql`at, ref, first_seq, last_seq, exact, source`;

/** The owner's chat messages and task transcripts: by relevance with a query, else oldest first. */
export async function readHistory(core: Core, owner: Owner, request: HistoryRequest): Promise<History> {
  if (!request.query?.trim()) return listHistory(core, owner, request);
  const query = parseQuery(request.query, "all");
  return query ? searchHistory(core, owner, request, query) : { hits: [], total: 0 };
}

function filtersOf({ start, end, source, role, session_id }: HistoryRequest): RawBuilder<boolean> {
  const filters = [
    start && sql`at >= ${start}`,
    end && sql`at < ${end}`,
    source && sql`source = ${source}`,
    role && sql`strpos(roles, ${role[0]}) > 0`,
    session_id && sql`session_id = ${asId(session_id)}`,
  ];
  return sql`${sql.join([sql`true`, ...filters.filter(Boolean)], sql` and `)}`;
}

async function listHistory(core: Core, owner: Owner, request: HistoryRequest): Promise<History> {
  const { role, session_id, offset, limit } = request;
  const size = role ? sql`length(roles) - length(replace(roles, ${role[0]}, ''))` : sql`length(roles)`;
  const inSession = session_id ? sql`words @@ ${markOf(asId(session_id))}::tsquery` : sql`true`;
  const rows = sql`from search_index where user_id = ${owner.id} and ${inSession} and ${filtersOf(request)}`;
  const counted = await sql<{ total: number | null }>`select sum(${size}) as total ${rows}`.execute(core.db);
  const page = await sql<Found & { before: number }>`
    select * from (
      select ${COLUMNS}, ${size} as size,
        sum(${size}) over (order by at, ref, first_seq rows unbounded preceding) - (${size}) as before
      ${rows} order by at, ref, first_seq
    ) r where before + size > ${offset} limit ${limit}`.execute(core.db);
  const found = page.rows.filter(({ before }) => before < offset + limit);
  const skipped = offset - (found[0]?.before ?? 0);
  const hits = await hitsIn(core, found, role);
  return { hits: hits.slice(skipped, skipped + limit), total: counted.rows[0]?.total ?? 0 };
}

async function searchHistory(core: Core, owner: Owner, request: HistoryRequest, query: Query): Promise<History> {
  const wanted = request.offset + request.limit;
  const { best, newest } = await bestMatches(core, owner, request, query);
  const { count = 0, unsure = 0 } = best[0] ?? {};
  const hits: Hit[] = [];
  let read = 0;
  while (read < best.length && hits.length <= wanted) {
    const found = best.slice(read, read + READ_TOGETHER);
    for (const hit of await hitsIn(core, found, request.role, query)) hits.push(hit);
    read += found.length;
  }
  const isCounted = unsure === best.slice(0, read).filter(({ exact }) => !exact).length;
  return {
    hits: hits.slice(request.offset, wanted),
    total: hits.length + count - read,
    estimate: newest ? "newest" : isCounted ? undefined : "about",
  };
}

type Ranked = Found & { count: number; unsure: number };

/**
 * Common words are soonest met by walking back in time, and rare ones looked up in the index of words. The planner
 * cannot tell which a phrase or a prefix is, so each way is written to fit only its own index, and they take turns.
 */
function bestMatches(
  core: Core,
  owner: Owner,
  request: HistoryRequest,
  query: Query,
): Promise<{ best: Ranked[]; newest: boolean }> {
  const { session_id, start, end, offset, limit } = request;
  const marks = [owner.id, ...(session_id ? [asId(session_id)] : [])].map(markOf);
  const loose = sql`words @@ ${[...marks, loosely(query)].filter(Boolean).join(" & ")}::tsquery`;
  const filters = sql`(not exact or words @@ ${exactly(query)}::tsquery) and ${filtersOf(request)}`;
  const owned = sql`user_id = ${owner.id}`;
  const lookUp = sql`${loose} and ${start || end ? owned : sql`(${owned}) is true`} and ${filters} limit ${RANKED + 1}`;
  const walkBack = (to: RawBuilder<unknown>): RawBuilder<unknown> =>
    sql`${owned} and at > ${to} and at < ${end ?? "infinity"} and case when ${loose} then ${filters} end
      order by at desc limit ${NEWEST}`;
  const recently = sql`(select at from search_index where ${owned} order by at desc offset ${RECENT_ROWS} limit 1)`;

  return transact(core, async (tx) => {
    const rank = async (pool: RawBuilder<unknown>): Promise<Ranked[]> => {
      const ranked = sql<Ranked>`
        select ${COLUMNS}, count(*) over () as count, count(*) filter (where not exact) over () as unsure from (
          select ${COLUMNS}, ts_rank(words, ${ranking(query)}::tsquery, 1) as rank from search_index where ${pool}
        ) pool order by rank desc, at desc, ref, first_seq limit ${offset + limit + SPARE}`;
      return (await ranked.execute(tx.db)).rows;
    };
    await sql`select set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
      set_config('max_parallel_workers_per_gather', '0', true)`.execute(tx.db);
    const recent = await rank(walkBack(recently));
    if (recent[0]?.count === NEWEST) return { best: recent, newest: true };
    const all = await rank(lookUp);
    if ((all[0]?.count ?? 0) <= RANKED) return { best: all, newest: false };
    return { best: await rank(walkBack(sql`'-infinity'`)), newest: true };
  });
}
