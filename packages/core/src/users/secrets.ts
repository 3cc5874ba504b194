import type { Secret } from "@taskherd/contract/users";
import type { Core, Tx } from "../core.ts";
import { NOW } from "../db/sql.ts";
import { notFound, tooLarge } from "../errors.ts";
import type { Owner } from "../owner.ts";
import { changeConfig } from "../settings/config.ts";

/** Every journal entry is searched for each of its owner's secrets. */
const MAX_SECRETS = 200;

/** The user's named secrets, in clear. */
export function secretsOf(core: Core, userId: string): Promise<Readonly<Record<string, string>>> {
  return core.config.cached(core, `secrets ${userId}`, async () => {
    const rows = await core.db.selectFrom("secrets").select(["name", "value"]).where("user_id", "=", userId).execute();
    return Object.fromEntries(rows.map(({ name, value }) => [name, core.cipher.open(value)]));
  });
}

export const listSecrets = ({ db }: Core, owner: Owner): Promise<Secret[]> =>
  db.selectFrom("secrets").select(["name", "updated_at"]).where("user_id", "=", owner.id).orderBy("name").execute();

export async function putSecret(tx: Tx, owner: Owner, name: string, value: string): Promise<Secret> {
  await changeConfig(tx);
  const others = (await listSecrets(tx, owner)).filter((secret) => secret.name !== name);
  if (others.length >= MAX_SECRETS) throw tooLarge(`A user has at most ${MAX_SECRETS} secrets. Delete one first.`);
  const fresh = { value: tx.cipher.seal(value), updated_at: NOW };
  return tx.db
    .insertInto("secrets")
    .values({ user_id: owner.id, name, ...fresh })
    .onConflict((clash) => clash.columns(["user_id", "name"]).doUpdateSet(fresh))
    .returning(["name", "updated_at"])
    .executeTakeFirstOrThrow();
}

export async function deleteSecret(tx: Tx, owner: Owner, name: string): Promise<void> {
  await changeConfig(tx);
  const remove = tx.db.deleteFrom("secrets").where("user_id", "=", owner.id).where("name", "=", name);
  if (!(await remove.returning("name").executeTakeFirst())) throw notFound(`There is no secret "${name}".`);
}
