import { constants, mkdirSync, realpathSync } from "node:fs";
import { chmod, type FileHandle, lstat, mkdir, readdir, rmdir, unlink } from "node:fs/promises";
import { dirname, join, relative, resolve, sep } from "node:path";
import type { Readable } from "node:stream";
import { LIMITS } from "@taskherd/contract/limits";
import { type ApiError, conflict, forbidden, invalid, notFound, tooLarge } from "../errors.ts";
import { type Content, writeAtomically } from "./atomic-write.ts";
import { errorCode, Folder, handOver, ignoring } from "./folder.ts";

export interface UserFolders {
  workspace: string;
  agentSkills: string;
  /** Shared by all users, and read-only. */
  installedSkills: string;
}

export interface Entry {
  name: string;
  type: "file" | "dir";
  size: number;
  modifiedAt: Date;
}

export interface FileInfo {
  /** Absolute, with links resolved. */
  path: string;
  size: number;
}

type Access = "read" | "write" | "delete";

const MAX_LINKS = 16;
const MAX_PATH_LENGTH = 4096;
const STAT_BATCH = 64;

const REFUSALS: Record<string, [refuse: (message: string) => ApiError, reason: string]> = {
  ENOENT: [notFound, "does not exist"],
  ENOTDIR: [invalid, "has a file where a directory is needed"],
  EISDIR: [invalid, "is a directory"],
  ENXIO: [invalid, "is not a regular file"],
  ENAMETOOLONG: [invalid, "has a name that is too long"],
  ELOOP: [conflict, "changed while it was being opened"],
  ENOTEMPTY: [conflict, "is a directory that is not empty"],
  EACCES: [forbidden, "is closed by its file permissions"],
};

export const isWithin = (folder: string, path: string): boolean => path === folder || path.startsWith(folder + sep);

/** Every path that a user or a model names goes through here. Relative ones start at the user's workspace. */
export class Workspaces {
  readonly dataDir: string;

  constructor(dataDir: string) {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    this.dataDir = realpathSync(dataDir);
  }

  folders(userId: string): UserFolders {
    if (!/^[\w-]+$/.test(userId)) throw new Error(`"${userId}" is not a user id`);
    return {
      workspace: join(this.dataDir, "workspaces", userId),
      agentSkills: join(this.dataDir, "skills_agent", userId),
      installedSkills: join(this.dataDir, "skills"),
    };
  }

  /** Makes the user's folders, for a command to run in. The other methods do so as needed. */
  async prepare(userId: string): Promise<UserFolders> {
    const folders = this.folders(userId);
    // One careless chmod would otherwise stop every later command from starting.
    await chmod(folders.workspace, 0o755).catch(ignoring("ENOENT", "EPERM"));
    await Promise.all(Object.values(folders).map(async (root) => (await openRoot(root, folders)).handle.close()));
    return folders;
  }

  /** Opens a regular file for reading. The caller closes `handle`. */
  open(userId: string, path: string): Promise<FileInfo & { handle: FileHandle }> {
    return this.#at(userId, path, "read", async (parent, name) => {
      const handle = await parent.openEntry(name, constants.O_RDONLY);
      const stats = await handle.stat();
      if (stats.isFile()) return { handle, path: join(parent.path, name), size: stats.size };
      await handle.close();
      throw invalid(`"${path}" is ${stats.isDirectory() ? "a directory" : "not a regular file"}.`);
    });
  }

  /** The caller reads `stream` to its end or destroys it. A file that grows meanwhile still gives `size` bytes. */
  async stream(userId: string, path: string): Promise<FileInfo & { stream: Readable }> {
    const { handle, ...info } = await this.open(userId, path);
    return { ...info, stream: handle.createReadStream({ end: Math.max(info.size - 1, 0) }) };
  }

  async read(userId: string, path: string, maxBytes: number = LIMITS.fileBytes): Promise<FileInfo & { bytes: Buffer }> {
    const { handle, ...info } = await this.open(userId, path);
    try {
      if (info.size > maxBytes) throw tooLarge(`"${path}" has ${info.size} bytes, over the limit of ${maxBytes}.`);
      const { buffer, bytesRead } = await handle.read(Buffer.alloc(info.size), 0, info.size, 0);
      return { ...info, bytes: buffer.subarray(0, bytesRead) };
    } finally {
      await handle.close();
    }
  }

  /** Makes missing parents, and replaces the file atomically. */
  write(userId: string, path: string, content: Content, maxBytes: number = LIMITS.fileBytes): Promise<FileInfo> {
    return this.#at(userId, path, "write", async (parent, name) => {
      if (name === "." || path.endsWith("/")) throw invalid(`"${path}" is a directory.`);
      return { path: join(parent.path, name), size: await writeAtomically(parent, name, content, maxBytes) };
    });
  }

  isDirectory(userId: string, path: string): Promise<boolean> {
    return this.#at(userId, path, "read", async (parent, name) => (await lstat(parent.at(name))).isDirectory());
  }

  /** Sorted by name. A link is listed as a file, whatever it points to. */
  list(userId: string, path: string): Promise<Entry[]> {
    return this.#at(userId, path, "read", async (parent, name) => {
      const folder = await parent.enter(name).catch(ignoring("ENOTDIR"));
      if (!folder) throw invalid(`"${path}" is not a directory.`);
      return entriesOf(folder).finally(() => folder.handle.close());
    });
  }

  /** Removes a file, a link (not its target) or an empty directory. */
  delete(userId: string, path: string): Promise<void> {
    return this.#at(userId, path, "delete", async (parent, name) => {
      if (name === ".") throw invalid("The workspace itself cannot be deleted.");
      const remove = (await lstat(parent.at(name))).isDirectory() ? rmdir : unlink;
      await remove(parent.at(name));
      await parent.handle.sync();
    });
  }

  async #at<T>(
    userId: string,
    path: string,
    access: Access,
    use: (parent: Folder, name: string) => Promise<T>,
  ): Promise<T> {
    if (path.includes("\0")) throw invalid("A path cannot hold a NUL character.");
    if (path.length > MAX_PATH_LENGTH) throw invalid(`A path has at most ${MAX_PATH_LENGTH} characters.`);
    try {
      const { parent, name } = await locate(this.folders(userId), path, access);
      return await use(parent, name).finally(() => parent.handle.close());
    } catch (error) {
      const refusal = REFUSALS[errorCode(error) ?? ""];
      throw refusal ? refusal[0](`"${path}" ${refusal[1]}.`) : error;
    }
  }
}

async function openRoot(root: string, folders: UserFolders): Promise<Folder> {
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
async function locate(folders: UserFolders, path: string, access: Access): Promise<{ parent: Folder; name: string }> {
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

async function entriesOf(folder: Folder): Promise<Entry[]> {
  const names = (await readdir(folder.at("."))).sort();
  const describe = async (name: string): Promise<Entry[]> => {
    const stats = await lstat(folder.at(name)).catch(ignoring("ENOENT"));
    return stats
      ? [{ name, type: stats.isDirectory() ? "dir" : "file", size: stats.size, modifiedAt: stats.mtime }]
      : [];
  };
  const entries: Entry[] = [];
  for (let start = 0; start < names.length; start += STAT_BATCH) {
    entries.push(...(await Promise.all(names.slice(start, start + STAT_BATCH).map(describe))).flat());
  }
  return entries;
}
