import type { Page } from "@taskherd/contract/common";
import type { TelegramAccount, TelegramAccountPatch } from "@taskherd/contract/telegram";
import { storable } from "@taskherd/engine/storable";
import type { Selectable } from "kysely";
import type { Core, Tx } from "../core.ts";
import { mapPage, type PageRequest, readPage } from "../db/paging.ts";
import { asId, fromNow, NOW, newId } from "../db/sql.ts";
import type { Tables } from "../db/tables.ts";
import { invalid, notFound } from "../errors.ts";
import type { Owner } from "../owner.ts";
import { roleOf } from "../users/users.ts";
import { dropWaiting } from "./inbox.ts";

export type Account = Selectable<Tables["telegram_accounts"]>;
export type LinkedAccount = Account & { user_id: string };

const REMIND_AFTER_MS = 60_000;

export const isLinked = (account: Account): account is LinkedAccount =>
  account.status === "approved" && account.user_id !== null;

function viewOf({ telegram_id: id, username, name, status, user_id, created_at }: Account): TelegramAccount {
  return { id, username, name, status, user_id, created_at };
}

const noSuchAccount = (id: string): Error => notFound(`There is no Telegram account ${JSON.stringify(id)}.`);

export async function listAccounts(core: Core, page: PageRequest): Promise<Page<TelegramAccount>> {
  return mapPage(await readPage(core.db.selectFrom("telegram_accounts").selectAll(), page), viewOf);
}

export function findAccount(core: Core, telegramId: string): Promise<Account | undefined> {
  return core.db.selectFrom("telegram_accounts").selectAll().where("telegram_id", "=", telegramId).executeTakeFirst();
}

export function accountsOf(core: Core, userId: string): Promise<Account[]> {
  const approved = core.db.selectFrom("telegram_accounts").selectAll().where("status", "=", "approved");
  return approved.where("user_id", "=", userId).execute();
}

export async function changeAccount(tx: Tx, id: string, patch: TelegramAccountPatch): Promise<TelegramAccount> {
  const found = tx.db.selectFrom("telegram_accounts").selectAll().where("telegram_id", "=", id);
  const before = await found.forNoKeyUpdate().executeTakeFirst();
  if (!before) throw noSuchAccount(id);
  const status = patch.status ?? before.status;
  const user_id = patch.user_id === undefined ? before.user_id : patch.user_id && asId(patch.user_id);
  if (user_id !== null && !(await roleOf(tx, asId(user_id))))
    throw invalid("user_id: there is no such user. GET /v1/users lists them.");
  await tx.db.updateTable("telegram_accounts").set({ status, user_id }).where("id", "=", before.id).execute();
  if (status !== "approved" || user_id !== before.user_id) await dropWaiting(tx, before.id);
  return viewOf({ ...before, status, user_id });
}

export async function deleteAccount(core: Core, id: string): Promise<void> {
  const deleted = await core.db.deleteFrom("telegram_accounts").where("telegram_id", "=", id).returning("id").execute();
  if (deleted.length === 0) throw noSuchAccount(id);
}

/** Notes who wrote, and locks the account. An unknown one is pending. */
export function recordAccount(tx: Tx, seen: Pick<Account, "telegram_id" | "username" | "name">): Promise<Account> {
  const { telegram_id, ...names } = storable(seen);
  return tx.db
    .insertInto("telegram_accounts")
    .values({ id: newId(), telegram_id, ...names })
    .onConflict((known) => known.column("telegram_id").doUpdateSet(names))
    .returningAll()
    .executeTakeFirstOrThrow();
}

/** True at most once a minute, so that a stranger cannot use up the bot's rate limit. */
export async function mayTellToWait(tx: Tx, { id }: Account): Promise<boolean> {
  const told = await tx.db
    .updateTable("telegram_accounts")
    .set({ told_to_wait_at: NOW })
    .where("id", "=", id)
    .where((is) => is("told_to_wait_at", "is", null).or("told_to_wait_at", "<", fromNow(-REMIND_AFTER_MS)))
    .returning("id")
    .execute();
  return told.length > 0;
}

export async function setAccountModel(tx: Tx, { id }: Account, model: string | null): Promise<void> {
  await tx.db.updateTable("telegram_accounts").set({ model }).where("id", "=", id).execute();
}

/** The account acts as its user in person, and on that user's rows alone. */
export async function ownerOf(core: Core, { user_id: id }: LinkedAccount): Promise<Owner> {
  return { id, caller: { id, admin: (await roleOf(core, id)) === "admin" } };
}
