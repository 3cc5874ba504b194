import { constants, mkdirSync, realpathSync } from "node:fs";
import { chmod, type FileHandle, lstat, readdir, rmdir, unlink } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { LIMITS } from "@taskherd/contract/limits";
import { type ApiError, conflict, forbidden, invalid, notFound, tooLarge } from "../errors.ts";
import { type Content, writeAtomically } from "./atomic-write.ts";
import { errorCode, type Folder, ignoring } from "./folder.ts";
import { type Access, locate, openRoot, type UserFolders } from "./locate.ts";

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
