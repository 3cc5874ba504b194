import { sql } from "kysely";
import type { Core } from "../core.ts";
import { isAny } from "../db/sql.ts";
import { matches } from "./match.ts";
import type { Query } from "./query.ts";
import { type Passage, readPassages, type Said, type Source, saidIn } from "./transcript.ts";
import { INDEXED_CHARACTERS, wordsOf } from "./words.ts";

/** A row of the index. One without a range is a chat message. */
export type Found = (Passage | { ref: string; first_seq: null }) & { at: string; exact: boolean; source: Source };

export interface Hit extends Said {
  at: string;
  source: Source;
}

/** The messages behind these rows that have the role and match the query, in the order of the rows. */
export async function hitsIn(core: Core, found: readonly Found[], role?: Said["role"], query?: Query): Promise<Hit[]> {
  const passages = found.filter((row) => row.first_seq !== null);
  const said = new Map<Found, Hit[]>(found.map((row) => [row, []]));
  for (const line of passages.length > 0 ? await readPassages(core, passages) : []) {
    const row = passages[line.place] as Found;
    said.get(row)?.push(...saidIn(line, row.source).map((each) => ({ ...each, at: line.at, source: row.source })));
  }
  const rows = new Map(found.filter((row) => row.first_seq === null).map((row) => [row.ref, row]));
  const messages = core.db
    .selectFrom("messages")
    .select(["id", "role", sql<string>`left(content, ${INDEXED_CHARACTERS})`.as("content")])
    .where(isAny("id", [...rows.keys()]));
  for (const { id, ...message } of rows.size > 0 ? await messages.execute() : []) {
    const row = rows.get(id) as Found;
    said.get(row)?.push({ ...message, at: row.at, source: row.source });
  }
  return [...said].flatMap(([{ exact }, hits]) =>
    hits.filter((hit) => (!role || hit.role === role) && (!query || exact || matches(query, wordsOf(hit.content)))),
  );
}
