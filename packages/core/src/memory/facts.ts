import type { Page } from "@taskherd/contract/common";
import type { Memory, MemoryListQuery } from "@taskherd/contract/memory";
import { storable } from "@taskherd/engine/storable";
import { type RawBuilder, sql } from "kysely";
import type { Core, Tx } from "../core.ts";
import { readPage } from "../db/paging.ts";
import { asId, newId } from "../db/sql.ts";
import { type ApiError, notFound } from "../errors.ts";
import { type Owner, ownedBy } from "../owner.ts";
import { exactly, ranking } from "../search/match.ts";
import { anyOf, parseQuery, type Query } from "../search/query.ts";
import { vectorOf, wordsOf } from "../search/words.ts";
import { keywordsOf, repeats } from "./duplicates.ts";

const COLUMNS = ["id", "user_id", "session_id", "content", "source", "created_at"] as const;
const COMPARED = 25;

const noSuchMemory = (id: string): ApiError => notFound(`There is no memory "${id}".`);

const matching = (query: Query | undefined): RawBuilder<boolean> =>
  query ? sql`words @@ ${exactly(query)}::tsquery` : sql`false`;

const columnsOf = (content: string): { content: string; words: string } =>
  storable({ content, words: vectorOf(wordsOf(content)).vector });

/** Newest first. */
export function listMemories(
  core: Core,
  owner: Owner,
  { q, session_id, ...page }: MemoryListQuery,
): Promise<Page<Memory>> {
  let memories = core.db.selectFrom("memories").select(COLUMNS).where(ownedBy(owner));
  if (q?.trim()) memories = memories.where(matching(parseQuery(q, "any")));
  if (session_id) memories = memories.where("session_id", "=", asId(session_id));
  return readPage(memories, page);
}

/** By relevance, then newest first. Any one of the plain words is enough. */
export const searchMemories = (core: Core, owner: Owner, text: string, limit: number): Promise<Memory[]> =>
  bestMatches(core, owner, parseQuery(text, "any"), limit);

async function bestMatches(core: Core, owner: Owner, query: Query | undefined, limit: number): Promise<Memory[]> {
  if (!query) return [];
  return core.db
    .selectFrom("memories")
    .select(COLUMNS)
    .where(ownedBy(owner))
    .where(matching(query))
    .orderBy(sql`ts_rank(words, ${ranking(query)}::tsquery) desc, created_at desc, id desc`)
    .limit(limit)
    .execute();
}

export async function editMemory(core: Core, owner: Owner, id: string, content: string): Promise<Memory> {
  const edit = core.db.updateTable("memories").set(columnsOf(content.trim())).where(ownedBy(owner));
  return edit
    .where("id", "=", asId(id))
    .returning(COLUMNS)
    .executeTakeFirstOrThrow(() => noSuchMemory(id));
}

export async function deleteMemory(core: Core, owner: Owner, id: string): Promise<void> {
  const removal = core.db.deleteFrom("memories").where("id", "=", asId(id)).where(ownedBy(owner));
  await removal.returning("id").executeTakeFirstOrThrow(() => noSuchMemory(id));
}

/** Stores the fact unless the owner has one like it. The caller holds the owner's lock. */
export async function remember(tx: Tx, owner: Owner, session_id: string | null, fact: string): Promise<void> {
  const similar = await bestMatches(tx, owner, anyOf(keywordsOf(fact)), COMPARED);
  if (similar.some(({ content }) => repeats(fact, content))) return;
  const row = { id: newId(), user_id: owner.id, session_id, source: "extracted_fact", ...columnsOf(fact) };
  await tx.db.insertInto("memories").values(row).execute();
}
