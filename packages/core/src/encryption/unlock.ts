import { sql } from "kysely";
import { type Core, transact } from "../core.ts";
import type { Queries } from "../db/database.ts";
import { StartupError } from "../errors.ts";
import { Cipher, keyOf } from "./cipher.ts";

const MISMATCH =
  "The encryption key is not the one that this database's secrets are sealed with. Set TASKHERD_ENCRYPTION_KEY to " +
  "that key (taskherd start keeps the one it generates in encryption.key in its data folder). To change keys, set " +
  "TASKHERD_ENCRYPTION_KEY_PREVIOUS to the old one as well.";

/** The cipher for this database, if the key is the right one. Given a previous key, it reseals all that one sealed. */
export async function unlock(core: Core): Promise<Cipher> {
  const { encryptionKey, previousEncryptionKey } = core.options;
  const { key_salt: salt } = await core.db.selectFrom("config").select("key_salt").executeTakeFirstOrThrow();
  const previous = previousEncryptionKey === undefined ? undefined : await keyOf(previousEncryptionKey, salt);
  const cipher = new Cipher(await keyOf(encryptionKey, salt), previous);
  const resealed = await transact(core, async (tx) => {
    // The first process decides the key. The row's lock makes the others wait for it, and for a rotation.
    const claim = tx.db.updateTable("config").set({ key_check: sql`coalesce(key_check, ${cipher.seal("taskherd")})` });
    const { key_check: check } = await claim.returning("key_check").executeTakeFirstOrThrow();
    if (!cipher.canOpen(check ?? "")) throw new StartupError(MISMATCH);
    return previous && resealAll(tx, cipher);
  });
  if (previous) core.log.info({ resealed }, "Every stored secret is sealed with TASKHERD_ENCRYPTION_KEY");
  return cipher;
}

/** Gives the number of values that changed. */
async function resealAll({ db }: Queries, cipher: Cipher): Promise<number> {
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
