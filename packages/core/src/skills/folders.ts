import { readdir } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { messageOf } from "@taskherd/engine/errors";
import { v5 } from "uuid";
import { ApiError } from "../errors.ts";
import { ignoring } from "../workspace/folder.ts";
import type { Workspaces } from "../workspace/workspaces.ts";
import { MAX_SKILL_BYTES, parseSkill, type SkillDocument } from "./document.ts";

/** A folder that holds a SKILL.md. */
export interface SkillFolder extends SkillDocument {
  id: string;
  location: string;
  /** Null for a skill that an agent wrote. */
  publisher: string | null;
  /** Why it cannot be used. */
  error: string | null;
}

/** Installed skills look the same to every user. */
export const ANY_USER = "anyone";

export const skillIdOf = ({ dataDir }: Workspaces, location: string): string => v5(relative(dataDir, location), v5.URL);

async function subfolders(path: string): Promise<string[]> {
  const entries = (await readdir(path, { withFileTypes: true }).catch(ignoring("ENOENT", "ENOTDIR"))) ?? [];
  return entries.flatMap((entry) => (entry.isDirectory() && !entry.name.startsWith(".") ? [entry.name] : [])).sort();
}

export async function usersWithSkillFolders(workspaces: Workspaces): Promise<Set<string>> {
  return new Set(await subfolders(dirname(workspaces.folders(ANY_USER).agentSkills)));
}

export async function readSkill(
  workspaces: Workspaces,
  userId: string,
  location: string,
  publisher: string | null,
): Promise<SkillFolder | undefined> {
  const place = { id: skillIdOf(workspaces, location), location, publisher };
  try {
    const { bytes } = await workspaces.read(userId, join(location, "SKILL.md"), MAX_SKILL_BYTES);
    return { ...place, ...parseSkill(bytes), error: null };
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return undefined;
    const blank = { description: "", instructions: "", requiredVariables: [], requiredTools: [], platforms: [] };
    return { ...place, ...blank, name: basename(location), error: messageOf(error) };
  }
}

async function readAll(
  workspaces: Workspaces,
  userId: string,
  parent: string,
  publisher: string | null,
): Promise<SkillFolder[]> {
  const found: SkillFolder[] = [];
  for (const name of await subfolders(parent)) {
    const skill = await readSkill(workspaces, userId, join(parent, name), publisher);
    if (skill) found.push(skill);
  }
  return found;
}

export const readAgentSkills = (workspaces: Workspaces, userId: string): Promise<SkillFolder[]> =>
  readAll(workspaces, userId, workspaces.folders(userId).agentSkills, null);

export async function readInstalledSkills(workspaces: Workspaces): Promise<SkillFolder[]> {
  const root = workspaces.folders(ANY_USER).installedSkills;
  const found: SkillFolder[] = [];
  for (const publisher of await subfolders(root)) {
    // People also copy a skill straight into the skills folder.
    const unpublished = await readSkill(workspaces, ANY_USER, join(root, publisher), "local");
    found.push(
      ...(unpublished ? [unpublished] : await readAll(workspaces, ANY_USER, join(root, publisher), publisher)),
    );
  }
  return found;
}
