import { mkdir } from "node:fs/promises";
import { dirname, relative, resolve, sep } from "node:path";
import { forbidden, invalid } from "../errors.ts";
import { Folder, handOver, ignoring } from "./folder.ts";

export interface UserFolders {
  workspace: string;
  agentSkills: string;
  /** Shared by all users, and read-only. */
  installedSkills: string;
}

export type Access = "read" | "write" | "delete";

const MAX_LINKS = 16;

export const isWithin = (folder: string, path: string): boolean => path === folder || path.startsWith(folder + sep);

export async function openRoot(root: string, folders: UserFolders): Promise<Folder> {
  const shared = root === folders.installedSkills;
  const existing = await Folder.open(root).catch(ignoring("ENOENT"));
  if (!existing) {
    await mkdir(dirname(root), { recursive: true, mode: 0o700 });
    await mkdir(root, { recursive: true });
  }
  const folder = existing ?? (await Folder.open(root));
  if (!shared) await handOver(folder.handle);
  return folder;
}

/** Links are resolved here, never by the kernel, so nothing outside the user's folders is even looked at. */
export async function locate(
  folders: UserFolders,
  path: string,
  access: Access,
): Promise<{ parent: Folder; name: string }> {
  // The shell's HOME is the workspace, so `~` means the same to both.
  let target = resolve(folders.workspace, path.replace(/^~(?=\/|$)/, "."));
  for (let links = 0; links <= MAX_LINKS; links++) {
    const root = Object.values(folders).find((folder) => isWithin(folder, target));
    if (!root) throw invalid(`"${path}" leads outside the workspace. Use a path relative to it, such as "notes.md".`);
    if (root === folders.installedSkills && access !== "read") throw forbidden("Installed skills are read-only.");
    const found = await descend(await openRoot(root, folders), relative(root, target).split(sep), access);
    if (typeof found !== "string") return found;
    target = found;
  }
  throw invalid(`"${path}" leads through too many symbolic links.`);
}

/** Gives the last name with its open parent, or else the path that the first link on the way leads to. */
async function descend(
  root: Folder,
  names: string[],
  access: Access,
): Promise<{ parent: Folder; name: string } | string> {
  let parent = root;
  for (let depth = 0; ; depth++) {
    const folder = parent;
    const name = names[depth] || ".";
    const last = depth === names.length - 1;
    let kept = false;
    try {
      const link = last && access === "delete" ? undefined : await folder.linkTarget(name);
      if (link !== undefined) return resolve(folder.path, link, ...names.slice(depth + 1));
      kept = last;
      if (last) return { parent, name };
      parent = await (access === "write" ? folder.enterOrMake(name) : folder.enter(name));
    } finally {
      if (!kept) await folder.handle.close();
    }
  }
}
