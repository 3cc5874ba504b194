import { constants } from "node:fs";
import { type FileHandle, mkdir, open, readlink } from "node:fs/promises";
import { join } from "node:path";

const MACOS = process.platform === "darwin";
const LINUX = process.platform === "linux";
/** macOS has a flag, O_NOFOLLOW_ANY, that refuses a link anywhere in the path. */
const NO_LINKS = MACOS ? 0x2000_0000 : constants.O_NOFOLLOW;
const FOLDER = constants.O_RDONLY | constants.O_DIRECTORY;

/** The user and group that sandboxed commands run as when taskherd itself is root. */
export const NOBODY = 65_534;
export const runsAsRoot = (): boolean => process.geteuid?.() === 0;

export const errorCode = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

/** A `catch` handler that turns the named system errors into `undefined`. */
export const ignoring =
  (...codes: string[]) =>
  (error: unknown): undefined => {
    if (!codes.includes(errorCode(error) ?? "")) throw error;
  };

/** Lets commands change what taskherd made. Some mounts have no owners to set. */
export async function handOver(handle: FileHandle): Promise<void> {
  if (runsAsRoot()) await handle.chown(NOBODY, NOBODY).catch(ignoring("EPERM", "EINVAL"));
}

/** An open folder. Names are looked up through its descriptor, so swapping a parent for a link redirects nothing. */
export class Folder {
  readonly handle: FileHandle;
  readonly path: string;

  private constructor(handle: FileHandle, path: string) {
    this.handle = handle;
    this.path = path;
  }

  static async open(path: string): Promise<Folder> {
    return new Folder(await open(path, FOLDER), path);
  }

  /** A path for system calls on `name`. Node has no openat(2); /proc gives the same effect. */
  at(name: string): string {
    return LINUX ? `/proc/self/fd/${this.handle.fd}/${name}` : join(this.path, name);
  }

  linkTarget(name: string): Promise<string | undefined> {
    return readlink(this.at(name)).catch(ignoring("EINVAL", "ENOENT"));
  }

  /** Follows no link, and does not wait for the other end of a FIFO. */
  openEntry(name: string, flags: number): Promise<FileHandle> {
    return open(this.at(name), flags | NO_LINKS | constants.O_NONBLOCK);
  }

  async enter(name: string): Promise<Folder> {
    return new Folder(await this.openEntry(name, FOLDER), join(this.path, name));
  }

  async enterOrMake(name: string): Promise<Folder> {
    const existing = await this.enter(name).catch(ignoring("ENOENT"));
    if (existing) return existing;
    await mkdir(this.at(name)).catch(ignoring("EEXIST"));
    await this.handle.sync();
    const made = await this.enter(name);
    await handOver(made.handle);
    return made;
  }
}
