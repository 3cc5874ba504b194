import { sql } from "kysely";
import { type Core, type CoreOptions, transact } from "../core.ts";
import type { Queries } from "../db/database.ts";
import { StartupError } from "../errors.ts";
import { Cipher, KeyChanged, keyOf } from "./cipher.ts";

const MISMATCH =
  "The encryption key is not the one that this database's secrets are sealed with. Set TASKHERD_ENCRYPTION_KEY to " +
  "that key (taskherd start keeps the one it generates in encryption.key in its data folder). To change keys, set " +
  "TASKHERD_ENCRYPTION_KEY_PREVIOUS to the old one as well.";

type Keys = Pick<CoreOptions, "encryptionKey" | "previousEncryptionKey">;

/** The cipher for this database, if the key is the right one. */
export async function unlock(core: Core): Promise<Cipher> {
  const { cipher, resealed } = await transact(core, (tx) => adoptKey(tx, core.options));
  if (resealed !== undefined) core.log.info({ resealed }, "Every stored secret is sealed with TASKHERD_ENCRYPTION_KEY");
  return cipher;
}

/** Call inside a transaction. Given a previous key, it reseals all that one sealed. */
export async function adoptKey(
  { db }: Pick<Queries, "db">,
  keys: Keys,
): Promise<{ cipher: Cipher; resealed?: number }> {
  const { key_salt: salt } = await db.selectFrom("config").select("key_salt").executeTakeFirstOrThrow();
  const previous = keys.previousEncryptionKey === undefined ? undefined : await keyOf(keys.previousEncryptionKey, salt);
  const cipher = new Cipher(await keyOf(keys.encryptionKey, salt), previous);
  // The first process decides the key. The row's lock makes the others wait for it, and for a rotation.
  const claim = db.updateTable("config").set({ key_check: sql`coalesce(key_check, ${cipher.seal("taskherd")})` });
  const { key_check: check } = await claim.returning("key_check").executeTakeFirstOrThrow();
  if (!cipher.canOpen(check ?? "")) throw new StartupError(MISMATCH);
  if (!previous) return { cipher };
  // So that a process that knows only the old key notices at once.
  await db.updateTable("config").set({ version: sql`version + 1` }).execute();
  return { cipher, resealed: await resealAll(db, cipher) };
}

/** Call before storing a sealed value, which would be lost if it were sealed with a key that was given up. */
export async function checkKey({ db, cipher }: Core): Promise<void> {
  const { key_check } = await db.selectFrom("config").select("key_check").executeTakeFirstOrThrow();
  if (!cipher.canOpen(key_check ?? "")) throw new KeyChanged();
}

/** Gives the number of values that changed. */
async function resealAll(db: Queries["db"], cipher: Cipher): Promise<number> {
  const columns = await sql<{ table_name: string; column_name: string; domain_name: string }>`
    select table_name, column_name, domain_name from information_schema.columns
    where table_schema = current_schema() and domain_name in ('sealed', 'sealed_json')
    order by table_name, column_name`.execute(db);
  let count = 0;
  for (const { table_name, column_name, domain_name } of columns.rows) {
    const [table, column] = [sql.id(table_name), sql.id(column_name)];
    const stored = await sql<{ old: string }>`
      select ${column}::text as old from ${table} where ${column} is not null for no key update`.execute(db);
    const changes = stored.rows
      .map(({ old }) => ({ old, fresh: cipher.reseal(old) }))
      .filter(({ old, fresh }) => old !== fresh);
    await sql`
      update ${table} t set ${column} = r.fresh::${sql.id(domain_name)}
      from json_to_recordset(${JSON.stringify(changes)}) as r(old text, fresh text)
      where t.${column}::text = r.old`.execute(db);
    count += changes.length;
  }
  return count;
}
