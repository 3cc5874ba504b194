import type { Session } from "@taskherd/contract/chat";
import type { Page } from "@taskherd/contract/common";
import { type RawBuilder, sql } from "kysely";
import type { Chore } from "../chore.ts";
import { type Core, type Tx, transact } from "../core.ts";
import { mapPage, type PageRequest, readPage } from "../db/paging.ts";
import type { ChatSource, SessionRow } from "../db/schema/chat.ts";
import { asId, fromNow, isAny, NOW, newId } from "../db/sql.ts";
import { notFound } from "../errors.ts";
import { type Owner, ownedBy } from "../owner.ts";
import { lockUsers } from "../tasks/locked.ts";

// A user's sessions change only under that user's lock, and at most one of them is open.

export const EXTRACTION_CHORE = "extract-facts";
const EXPIRY_PAGE = 200;

function viewOf({ id, user_id, source, title, created_at, last_message_at, ended_at }: SessionRow): Session {
  return { id, user_id, source, title, created_at, last_message_at, ended_at };
}

/** Whether a turn of the session is under way. One that waits for a person is not. */
export const IS_ANSWERING: RawBuilder<boolean> = sql`exists (
  select from tasks t
  where t.session_id = sessions.id and t.kind = 'chat' and t.status in ('queued', 'running', 'waiting'))`;

const isSilent = ({ config }: Core): RawBuilder<boolean> =>
  sql`active_at <= ${fromNow(-config.settings.sessionTimeoutMinutes * 60_000)} and not ${IS_ANSWERING}`;

export async function listSessions(core: Core, owner: Owner, page: PageRequest): Promise<Page<Session>> {
  return mapPage(await readPage(core.db.selectFrom("sessions").selectAll().where(ownedBy(owner)), page), viewOf);
}

export function findSession(core: Core, owner: Owner, id: string): Promise<SessionRow | undefined> {
  return core.db.selectFrom("sessions").selectAll().where("id", "=", asId(id)).where(ownedBy(owner)).executeTakeFirst();
}

export async function getSession(core: Core, owner: Owner, id: string): Promise<SessionRow> {
  const session = await findSession(core, owner, id);
  if (!session) throw notFound(`There is no session "${id}".`);
  return session;
}

/** Takes the user's lock. A session that has timed out ends here, if the chore has not got to it yet. */
export async function lockOpenSession(tx: Tx, userId: string): Promise<SessionRow | undefined> {
  await lockUsers(tx, [userId]);
  const open = await tx.planned
    .selectFrom("sessions")
    .selectAll()
    .select(isSilent(tx).as("silent"))
    .where("user_id", "=", userId)
    .where("ended_at", "is", null)
    .executeTakeFirst();
  if (!open?.silent) return open;
  await close(tx, sql`id = ${open.id}`);
  return undefined;
}

/** The caller has found that none is open. */
export function beginSession(tx: Tx, userId: string, source: ChatSource): Promise<SessionRow> {
  const row = { id: newId(), user_id: userId, source, last_source: source };
  return tx.db.insertInto("sessions").values(row).returningAll().executeTakeFirstOrThrow();
}

/** A turn that is under way still gives its reply. Ending a session twice changes nothing. */
export async function endSession(tx: Tx, owner: Owner, id: string): Promise<Session> {
  const session = await getSession(tx, owner, id);
  await lockUsers(tx, [session.user_id]);
  await close(tx, sql`id = ${session.id}`);
  return viewOf(await getSession(tx, owner, id));
}

/** Gives the session that it ended, if one was open. */
export async function endOpenSession(tx: Tx, owner: Owner): Promise<Session | undefined> {
  const open = await lockOpenSession(tx, owner.id);
  return open && endSession(tx, owner, open.id);
}

async function close(tx: Tx, which: RawBuilder<boolean>): Promise<void> {
  const ending = tx.db.updateTable("sessions").set({ ended_at: NOW, extract_at: NOW });
  await ending.where("ended_at", "is", null).where(which).execute();
  tx.afterCommit(() => tx.wakeups.setAlarm(EXTRACTION_CHORE, 0));
}

export const expireSessions: Chore = {
  name: "expire-sessions",
  everyMs: 10_000,
  async run(core) {
    const open = core.db.selectFrom("sessions").select("user_id").where("ended_at", "is", null);
    const users = (await open.where(isSilent(core)).limit(EXPIRY_PAGE).execute()).map((row) => row.user_id);
    if (users.length === 0) return null;
    await transact(core, async (tx) => {
      await lockUsers(tx, users);
      await close(tx, sql`${isAny("user_id", users)} and ${isSilent(tx)}`);
    });
    return 0;
  },
};
