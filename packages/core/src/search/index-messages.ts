import type { Tx } from "../core.ts";
import type { MessageRow } from "../db/schema/chat.ts";
import { statement } from "../db/sql.ts";
import { storeIndexRows } from "./rows.ts";
import { INDEXED_CHARACTERS, vectorOf, wordsOf } from "./words.ts";

const PAGE = 200;

const TAKE = statement<Omit<MessageRow, "files" | "metadata" | "task_id">>(
  "take_unindexed_messages",
  `with taken as (
    delete from unindexed_messages
    where ctid = any(array(select ctid from unindexed_messages limit ${PAGE} for update)) returning id
  )
  select id, user_id, session_id, created_at, source, role, left(content, ${INDEXED_CHARACTERS}) as content
  from messages where id = any(array(select id from taken))`,
);

/** Indexes a page of chat messages, and tells whether more are waiting. */
export async function indexMessages(tx: Tx): Promise<boolean> {
  const messages = await tx.run(TAKE, []);
  await storeIndexRows(
    tx,
    messages.map(({ id: ref, created_at: at, role, content, ...row }) => {
      return { ...row, ref, at, roles: role.charAt(0), ...vectorOf(wordsOf(content)) };
    }),
  );
  return messages.length === PAGE;
}
