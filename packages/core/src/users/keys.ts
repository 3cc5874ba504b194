import { createHash } from "node:crypto";
import type { KeyScope, Role } from "@taskherd/contract/users";
import { type Core, transact } from "../core.ts";
import { newId } from "../db/sql.ts";
import { StartupError } from "../errors.ts";
import { changeConfig } from "../settings/config.ts";

export interface KeyHolder {
  user_id: string;
  role: Role;
  scope: KeyScope;
}

const hashOf = (key: string): string => createHash("sha256").update(key).digest("base64");

export function holderOf(core: Core, key: string): Promise<KeyHolder | undefined> {
  const hash = hashOf(key);
  return core.config.cached(core, `key ${hash}`, () =>
    core.db
      .selectFrom("api_keys")
      .innerJoin("users", "users.id", "api_keys.user_id")
      .select(["user_id", "role", "scope"])
      .where("hash", "=", hash)
      .executeTakeFirst(),
  );
}

/** Makes sure that there is an admin, and that `key` is one of theirs. */
export function ensureAdmin(core: Core, key: string | undefined): Promise<void> {
  return transact(core, async (tx) => {
    await changeConfig(tx);
    const first = tx.db.selectFrom("users").select("id").where("role", "=", "admin").orderBy("created_at");
    const admin = await first.executeTakeFirst();
    if (!admin && !key) throw new StartupError("There is no admin yet. Set TASKHERD_ADMIN_KEY to make one.");
    const id = admin?.id ?? newId();
    if (!admin) await tx.db.insertInto("users").values({ id, name: "admin", role: "admin" }).execute();
    if (!key) return;
    const row = { id: newId(), user_id: id, hash: hashOf(key), scope: "full" } as const;
    await tx.db
      .insertInto("api_keys")
      .values(row)
      .onConflict((clash) => clash.doNothing())
      .execute();
  });
}
