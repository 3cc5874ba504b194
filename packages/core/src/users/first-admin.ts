import { type Core, transact } from "../core.ts";
import { newId } from "../db/sql.ts";
import { StartupError } from "../errors.ts";
import { changeConfig } from "../settings/config.ts";
import { hashOf } from "./credentials.ts";
import { storeKey } from "./keys.ts";

type Origin = "TASKHERD_ADMIN_KEY" | "admin.key";

export async function firstAdmin({ db }: Core): Promise<string | undefined> {
  const admins = db.selectFrom("users").select("id").where("role", "=", "admin");
  return (await admins.orderBy("created_at").limit(1).executeTakeFirst())?.id;
}

/** Makes sure that there is an admin, and that `key` is one of theirs. A new value of the variable ends the last one. */
export function ensureAdmin(core: Core, key: string | undefined, origin: Origin): Promise<void> {
  return transact(core, async (tx) => {
    await changeConfig(tx);
    const admin = await firstAdmin(tx);
    if (!admin && !key) throw new StartupError("There is no admin yet. Set TASKHERD_ADMIN_KEY to make one.");
    const user_id = admin ?? newId();
    if (!admin) await tx.db.insertInto("users").values({ id: user_id, name: "admin", role: "admin" }).execute();
    if (!key) return;
    const same = tx.db.selectFrom("api_keys").select("revoked_at").where("hash", "=", hashOf(key));
    const known = await same.executeTakeFirst();
    if (known?.revoked_at) tx.log.warn(`The key in ${origin} was revoked, and stays so. Put a new one there.`);
    if (known) return;
    const fromVariable = origin === "TASKHERD_ADMIN_KEY";
    const earlier = tx.db.deleteFrom("api_keys").where("from_variable", "=", true).where("revoked_at", "is", null);
    if (fromVariable) await earlier.execute();
    const { id } = await storeKey(tx, { id: newId(), user_id, key, name: origin });
    await tx.db.updateTable("api_keys").set({ from_variable: fromVariable }).where("id", "=", id).execute();
  });
}
