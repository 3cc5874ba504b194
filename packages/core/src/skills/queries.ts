import type { Core, Tx } from "../core.ts";
import { NOW, newId } from "../db/sql.ts";

export interface SkillSettings {
  enabled: boolean;
  /** In clear. */
  env: Record<string, string>;
  /** Whether members' runs get `env` too. */
  share_env: boolean;
}

/** By folder. A skill that was copied into place by hand has none. */
export async function skillSettings(core: Core): Promise<Map<string, SkillSettings>> {
  const rows = await core.db.selectFrom("installed_skills").selectAll().execute();
  return new Map(
    rows.map(({ folder, enabled, env, share_env }) => [
      folder,
      { enabled, share_env, env: env ? JSON.parse(core.cipher.open(env)) : {} },
    ]),
  );
}

export async function saveSkillSettings(
  tx: Tx,
  folder: string,
  { enabled, env, share_env }: SkillSettings,
): Promise<void> {
  const values = { enabled, share_env, env: tx.cipher.seal(JSON.stringify(env)) };
  await tx.db
    .insertInto("installed_skills")
    .values({ id: newId(), folder, ...values })
    .onConflict((conflict) => conflict.column("folder").doUpdateSet(values))
    .execute();
}

export async function forgetSkillSettings(tx: Tx, folder: string): Promise<void> {
  await tx.db.deleteFrom("installed_skills").where("folder", "=", folder).execute();
}

export async function markSkillUsed(core: Core, userId: string, skillId: string): Promise<void> {
  await core.db
    .insertInto("skill_uses")
    .values({ user_id: userId, skill_id: skillId, used_at: NOW })
    .onConflict((conflict) => conflict.columns(["user_id", "skill_id"]).doUpdateSet({ used_at: NOW }))
    .execute();
}

/** When the user's agent last loaded each skill, by id. */
export async function skillUses(core: Core, userId: string): Promise<Map<string, string>> {
  const rows = await core.db.selectFrom("skill_uses").selectAll().where("user_id", "=", userId).execute();
  return new Map(rows.map(({ skill_id, used_at }) => [skill_id, used_at]));
}
