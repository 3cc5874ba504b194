import type { Page } from "@taskherd/contract/common";
import type { ApiKey, KeyInput, KeyScope, NewKey, Role } from "@taskherd/contract/users";
import type { Core, Tx } from "../core.ts";
import { type Created, createOnce } from "../db/idempotency.ts";
import { type PageRequest, readPage } from "../db/paging.ts";
import { asId, NOW } from "../db/sql.ts";
import { conflict, notFound } from "../errors.ts";
import { changeConfig } from "../settings/config.ts";
import { type CredentialRequest, hashOf, NOT_SHOWN_AGAIN, textFor } from "./credentials.ts";
import { getUser } from "./users.ts";

export interface KeyHolder {
  user_id: string;
  role: Role;
  scope: KeyScope;
}

export const KEY_PREFIX = "th_";
const SHOWN = ["id", "user_id", "name", "scope", "created_at"] as const;

export function holderOf(core: Core, key: string): Promise<KeyHolder | undefined> {
  const hash = hashOf(key);
  return core.config.cached(core, `key ${hash}`, () =>
    core.db
      .selectFrom("api_keys")
      .innerJoin("users", "users.id", "api_keys.user_id")
      .select(["user_id", "role", "scope"])
      .where("hash", "=", hash)
      .where("revoked_at", "is", null)
      .executeTakeFirst(),
  );
}

export async function storeKey(
  { db }: Core,
  { key, scope = "full", ...row }: KeyInput & Pick<NewKey, "id" | "user_id" | "key">,
): Promise<NewKey> {
  const insert = db.insertInto("api_keys").values({ ...row, scope, hash: hashOf(key) });
  return { ...(await insert.returning(SHOWN).executeTakeFirstOrThrow()), key };
}

export async function createKey(
  tx: Tx,
  userId: string,
  input: KeyInput,
  request: CredentialRequest,
): Promise<Created<NewKey>> {
  const { id: user_id } = await getUser(tx, userId);
  const keyOf = (id: string): string => KEY_PREFIX + textFor(tx, id, request);
  return createOnce(tx, "api_keys", request, {
    create: (id) => storeKey(tx, { ...input, id, user_id, key: keyOf(id) }),
    async read(id) {
      const key = keyOf(id);
      const same = tx.db.selectFrom("api_keys").select(SHOWN).where("hash", "=", hashOf(key));
      const first = await same.where("revoked_at", "is", null).executeTakeFirst();
      if (!first) throw conflict(NOT_SHOWN_AGAIN);
      return { ...first, key };
    },
  });
}

export async function listKeys(core: Core, userId: string, page: PageRequest): Promise<Page<ApiKey>> {
  const { id } = await getUser(core, userId);
  const keys = core.db.selectFrom("api_keys").select(SHOWN).where("user_id", "=", id);
  return readPage(keys.where("revoked_at", "is", null), page);
}

/** The row stays, or a restart would bring back a revoked key that is still in the environment. */
export async function revokeKey(tx: Tx, userId: string, keyId: string): Promise<void> {
  await changeConfig(tx);
  const revoked = await tx.db
    .updateTable("api_keys")
    .set({ revoked_at: NOW })
    .where("id", "=", asId(keyId))
    .where("user_id", "=", asId(userId))
    .where("revoked_at", "is", null)
    .returning("id")
    .executeTakeFirst();
  if (!revoked) throw notFound(`The user "${userId}" has no key "${keyId}".`);
  await keepAnAdmin(tx);
}

/** Refuses a change that would lock everyone out. The caller holds the lock of `changeConfig`. */
export async function keepAnAdmin({ db }: Tx): Promise<void> {
  const usable = await db
    .selectFrom("api_keys")
    .innerJoin("users", "users.id", "api_keys.user_id")
    .select("user_id")
    .where("role", "=", "admin")
    .where("scope", "=", "full")
    .where("revoked_at", "is", null)
    .limit(1)
    .executeTakeFirst();
  if (!usable) throw conflict("That would leave no admin with a full key. Make another such key first.");
}
