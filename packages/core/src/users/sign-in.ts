import type { NewKey } from "@taskherd/contract/users";
import type { Core, Tx } from "../core.ts";
import { fromNow, NOW, newId } from "../db/sql.ts";
import { unauthorized } from "../errors.ts";
import { hashOf, randomText } from "./credentials.ts";
import { firstAdmin } from "./first-admin.ts";
import { KEY_PREFIX, storeKey } from "./keys.ts";

const VALID_MS = 60 * 60_000;

/** A code that gives one browser an admin's key. */
export async function createSignInCode({ db }: Core): Promise<string> {
  const code = randomText().slice(0, 32);
  await db.deleteFrom("sign_in_codes").where("expires_at", "<=", NOW).execute();
  await db
    .insertInto("sign_in_codes")
    .values({ hash: hashOf(code), expires_at: fromNow(VALID_MS) })
    .execute();
  return code;
}

export async function signIn(tx: Tx, code: string): Promise<NewKey> {
  const use = tx.db.deleteFrom("sign_in_codes").where("hash", "=", hashOf(code.trim())).where("expires_at", ">", NOW);
  const admin = (await use.returning("hash").executeTakeFirst()) && (await firstAdmin(tx));
  if (!admin) throw unauthorized("This sign-in link was used or has expired. Sign in with an API key instead.");
  return storeKey(tx, { id: newId(), user_id: admin, name: "Dashboard sign-in", key: KEY_PREFIX + randomText() });
}
