import { join } from "node:path";
import type { SkillPatch, Skill as SkillView } from "@taskherd/contract/skills";
import { type Core, transact } from "../core.ts";
import { looksMasked, maskOf, unlessMask } from "../encryption/mask.ts";
import { forbidden, invalid, notFound } from "../errors.ts";
import type { Owner } from "../owner.ts";
import { changeConfig } from "../settings/config.ts";
import { secretsOf } from "../users/secrets.ts";
import { uninstallSkill } from "./install.ts";
import { saveSkillSettings, skillSettings, skillUses } from "./queries.ts";
import { byLastUse, isReservedVariable, missingVariables } from "./run.ts";
import { announceSkills, folderKey, readSkills, type Skill } from "./shelf.ts";

const MAX_VARIABLES_BYTES = 64 * 1024;

export async function listSkills(core: Core, owner: Owner): Promise<SkillView[]> {
  const skills = await readSkills(core, owner.id);
  const uses = await skillUses(core, owner.id);
  const secrets = await secretsOf(core, owner.id);
  // Even a mask shows a part of the value, which is the admins' own.
  const hide = owner.caller?.admin ? maskOf : (): string => maskOf("hidden");
  return byLastUse(skills, uses).map((skill) => ({
    id: skill.id,
    name: skill.name,
    description: skill.description,
    origin: skill.publisher === null ? "agent" : "installed",
    owner: skill.publisher,
    location: skill.location,
    instructions: skill.instructions,
    enabled: skill.enabled,
    required_env_vars: skill.requiredVariables,
    missing_env_vars: missingVariables(skill, secrets),
    env: Object.fromEntries(Object.entries(skill.env).map(([name, value]) => [name, hide(value)])),
    share_env: skill.share_env,
    error: skill.error,
    last_used_at: uses.get(skill.id) ?? null,
  }));
}

/** By id, or by a name that only one has. */
function pick<T extends Pick<Skill, "id" | "name">>(skills: T[], id: string): T {
  const [found, another] = skills.filter((skill) => skill.id === id || skill.name === id);
  if (!found) throw notFound(`There is no skill ${JSON.stringify(id)}.`);
  if (another) throw invalid(`Several skills are named ${JSON.stringify(id)}. Use the id of one.`);
  return found;
}

export const getSkill = async (core: Core, owner: Owner, id: string): Promise<SkillView> =>
  pick(await listSkills(core, owner), id);

function changedVariables(stored: Record<string, string>, changes: SkillPatch["env"] = {}): Record<string, string> {
  const env = { ...stored };
  for (const [name, given] of Object.entries(changes)) {
    const value = given && unlessMask(given, stored[name]);
    if (isReservedVariable(name)) throw invalid(`env.${name}: a skill cannot set this variable`);
    if (value?.includes("\0")) throw invalid(`env.${name}: a value cannot hold a NUL character`);
    if (value && looksMasked(value)) throw invalid(`env.${name}: this is the mask of another value. Give the value.`);
    if (value) env[name] = value;
    else delete env[name];
  }
  if (Buffer.byteLength(JSON.stringify(env)) > MAX_VARIABLES_BYTES)
    throw invalid(`env: a skill's variables take at most ${MAX_VARIABLES_BYTES} bytes`);
  return env;
}

export async function changeSkill(core: Core, owner: Owner, id: string, patch: SkillPatch): Promise<SkillView> {
  const skill = pick(await readSkills(core, owner.id), id);
  if (skill.publisher === null)
    throw invalid("An agent's skill has no switch or variables of its own. It reads the secrets at /v1/secrets.");
  const folder = folderKey(core, skill.location);
  await transact(core, async (tx) => {
    await changeConfig(tx);
    const stored = (await skillSettings(tx)).get(folder) ?? skill;
    await saveSkillSettings(tx, folder, { ...stored, ...patch, env: changedVariables(stored.env, patch.env) });
  });
  return getSkill(core, owner, skill.id);
}

/** Through `workspaces`, since a running command could swap a folder for a link under a plain recursive removal. */
async function removeTree(core: Core, userId: string, folder: string): Promise<void> {
  for (const { name, type } of await core.workspaces.list(userId, folder)) {
    const path = join(folder, name);
    await (type === "dir" ? removeTree(core, userId, path) : core.workspaces.delete(userId, path));
  }
  await core.workspaces.delete(userId, folder);
}

export async function deleteSkill(core: Core, owner: Owner, id: string): Promise<void> {
  const { publisher, location, id: skillId } = pick(await readSkills(core, owner.id), id);
  if (publisher !== null) {
    if (!owner.caller?.admin) throw forbidden("Only an admin can delete an installed skill.");
    return uninstallSkill(core, location);
  }
  await removeTree(core, owner.id, location);
  await core.db.deleteFrom("skill_uses").where("user_id", "=", owner.id).where("skill_id", "=", skillId).execute();
  await announceSkills(core);
}
