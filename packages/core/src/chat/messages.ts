import type { Message, StoredFile } from "@taskherd/contract/chat";
import type { Page } from "@taskherd/contract/common";
import type { JsonObject } from "@taskherd/contract/json";
import { storable, toJson } from "@taskherd/engine/storable";
import { sql, type UpdateObject } from "kysely";
import type { Core, Tx } from "../core.ts";
import { mapPage, type PageRequest, readPage } from "../db/paging.ts";
import type { ChatSource, MessageRow } from "../db/schema/chat.ts";
import { isAny, NOW, newId } from "../db/sql.ts";
import type { Tables } from "../db/tables.ts";
import type { Owner } from "../owner.ts";
import { ALL_USERS } from "../tasks/announce.ts";
import { getSession } from "./sessions.ts";

const TITLE_CHARACTERS = 80;

export interface NewMessage extends Pick<MessageRow, "user_id" | "session_id" | "role" | "content"> {
  id?: string;
  source: ChatSource;
  task_id?: string;
  files?: StoredFile[];
  metadata?: JsonObject;
}

export function messageView({ user_id: _, source: __, ...message }: MessageRow): Message {
  return message;
}

/** The caller holds the user's lock. */
export async function storeMessage(tx: Tx, given: NewMessage): Promise<MessageRow> {
  const { id = newId(), files = [], metadata = {}, ...fields } = given;
  const row = await tx.planned
    .with("to_index", (db) => db.insertInto("unindexed_messages").values({ id }))
    .with("touched", (db) => db.updateTable("sessions").set(sessionAfter(given)).where("id", "=", given.session_id))
    .insertInto("messages")
    .values({ ...fields, id, content: storable(given.content), files: toJson(files), metadata: toJson(metadata) })
    .returningAll()
    .executeTakeFirstOrThrow();
  tx.afterCommit(() => {
    // Only the id, since a message can be longer than a hint.
    for (const topic of [row.user_id, ALL_USERS]) tx.hints.send(topic, { type: "chat.message", id });
  });
  return row;
}

function sessionAfter({ role, source, content, metadata }: NewMessage): UpdateObject<Tables, "sessions"> {
  const title = [...content.trimStart().slice(0, 2 * TITLE_CHARACTERS)].slice(0, TITLE_CHARACTERS).join("");
  const isConversation = role === "user" || (role === "assistant" && metadata?.type === undefined);
  return {
    last_message_at: NOW,
    title: sql`coalesce(nullif(title, ''), ${storable(title).replace(/\s+/g, " ").trim()})`,
    active_at: isConversation ? NOW : undefined,
    last_source: role === "user" ? source : undefined,
  };
}

export async function listMessages(core: Core, owner: Owner, id: string, page: PageRequest): Promise<Page<Message>> {
  const session = await getSession(core, owner, id);
  const messages = core.db.selectFrom("messages").selectAll().where("session_id", "=", session.id);
  return mapPage(await readPage(messages, page), messageView);
}

/** Whoever owns them, in no particular order. */
export const readMessages = (core: Core, ids: readonly string[]): Promise<MessageRow[]> =>
  core.db.selectFrom("messages").selectAll().where(isAny("id", ids)).execute();
