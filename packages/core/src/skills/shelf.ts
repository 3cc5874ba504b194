import { relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Core, transact } from "../core.ts";
import { changeConfig } from "../settings/config.ts";
import { roleOf } from "../users/users.ts";
import { readAgentSkills, readInstalledSkills, type SkillFolder, usersWithSkillFolders } from "./folders.ts";
import { type SkillSettings, skillSettings } from "./queries.ts";

export type Skill = SkillFolder & SkillSettings;

const FRESH_MS = 1000;
/** The shell gives each of its users a folder, and most of them stay empty. */
const EMPTY_FRESH_MS = 60_000;
/** A large collection is reread less often. */
const FRESH_MS_PER_SKILL = 20;
const DEFAULTS: SkillSettings = { enabled: true, env: {}, share_env: true };

const freshMsOf = (skills: Skill[]): number => FRESH_MS + skills.length * FRESH_MS_PER_SKILL;

interface Recent<T> {
  value?: Promise<T>;
  expiresAt: number;
}

/** Changes that taskherd makes end this at once, in every process. Expiry is for files that are edited by hand. */
async function recently<T>(core: Core, key: string, read: () => Promise<T>, freshMs: (value: T) => number): Promise<T> {
  const recent = await core.config.cached<Recent<T>>(core, key, async () => ({ expiresAt: 0 }));
  if (recent.value && performance.now() < recent.expiresAt) return recent.value;
  recent.expiresAt = Number.POSITIVE_INFINITY;
  recent.value = read();
  recent.value.then(
    (value) => (recent.expiresAt = performance.now() + freshMs(value)),
    () => (recent.expiresAt = 0),
  );
  return recent.value;
}

async function readInstalled(core: Core): Promise<Skill[]> {
  const folders = await readInstalledSkills(core.workspaces);
  if (folders.length === 0) return [];
  const settings = await core.config.cached(core, "skills:settings", () => skillSettings(core));
  return folders.map((skill) => ({ ...skill, ...(settings.get(folderKey(core, skill.location)) ?? DEFAULTS) }));
}

const readOwn = async (core: Core, userId: string): Promise<Skill[]> =>
  (await readAgentSkills(core.workspaces, userId)).map((skill) => ({ ...skill, ...DEFAULTS }));

/** Whoever's command is given a value can read it, so a member gets only what an admin has shared. */
async function asGivenTo(core: Core, userId: string, skills: Skill[]): Promise<Skill[]> {
  const isAdminsOnly = ({ env, share_env }: Skill): boolean => !share_env && Object.keys(env).length > 0;
  if (!skills.some(isAdminsOnly)) return skills;
  const role = await core.config.cached(core, `role ${userId}`, () => roleOf(core, userId));
  return role === "admin" ? skills : skills.map((skill) => (isAdminsOnly(skill) ? { ...skill, env: {} } : skill));
}

export const folderKey = ({ workspaces }: Core, location: string): string => relative(workspaces.dataDir, location);

/** The installed skills and the user's own, as they are on disk now, broken ones included. */
export const readSkills = async (core: Core, userId: string): Promise<Skill[]> => [
  ...(await asGivenTo(core, userId, await readInstalled(core))),
  ...(await readOwn(core, userId)),
];

/** The skills that a user's agent can use. Cheap enough for every model call. */
export async function usableSkills(core: Core, userId: string): Promise<Skill[]> {
  const { installed, users } = await recently(
    core,
    "skills",
    async () => ({ installed: await readInstalled(core), users: await usersWithSkillFolders(core.workspaces) }),
    (read) => freshMsOf(read.installed),
  );
  const freshMs = (own: Skill[]): number => (own.length > 0 ? freshMsOf(own) : EMPTY_FRESH_MS);
  const own = users.has(userId)
    ? await recently(core, `skills:of:${userId}`, () => readOwn(core, userId), freshMs)
    : [];
  return [...(await asGivenTo(core, userId, installed)), ...own].filter(({ enabled, error }) => enabled && !error);
}

/** Has every worker reread the skill folders before its next model call. */
export const announceSkills = (core: Core): Promise<void> =>
  transact(core, changeConfig).catch((err) => core.log.warn({ err }, "A changed skill may take a minute to show"));

/** Runs something that may write to the user's skills folder, such as a command. */
export async function watchingSkills<T>(core: Core, userId: string, work: () => Promise<T>): Promise<T> {
  const look = (): Promise<unknown> => readAgentSkills(core.workspaces, userId).catch(() => undefined);
  const before = await look();
  const result = await work();
  if (!isDeepStrictEqual(before, await look())) await announceSkills(core);
  return result;
}
