import { existsSync } from "node:fs";
import { appendFile, mkdir, mkdtemp, rename, rm, symlink } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import { StartupError } from "../errors.ts";
import { type FilePart, FOLDERS } from "./format.ts";

/** Unpacks files aside, so that the data folder changes only once the whole backup has proved sound. */
export class FileRestorer {
  readonly #dataDir: string;
  readonly #staging: string;
  readonly #folders: Set<string>;

  private constructor(dataDir: string, staging: string) {
    this.#dataDir = dataDir;
    this.#staging = staging;
    this.#folders = new Set([staging]);
  }

  static async begin(dataDir: string): Promise<FileRestorer> {
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
    return new FileRestorer(dataDir, await mkdtemp(join(dataDir, "restoring-")));
  }

  async add(part: FilePart, lines: string[]): Promise<void> {
    const path = join(this.#staging, part.path);
    // Only into folders that this restore made, and so never through a link.
    if (
      !path.startsWith(this.#staging + sep) ||
      !this.#folders.has(dirname(path)) ||
      (lines.length === 0 && existsSync(path))
    )
      throw new StartupError(`The backup has a file in a place where none can be: ${part.path}`);
    if (part.kind === "link") return symlink(part.target, path);
    if (part.kind === "file") {
      const bytes = Buffer.concat(lines.map((line) => Buffer.from(JSON.parse(line), "base64")));
      return appendFile(path, bytes, { mode: part.mode | 0o600, flag: lines.length === 0 ? "ax" : "a", flush: true });
    }
    await mkdir(path, { mode: part.mode | 0o700 });
    this.#folders.add(path);
  }

  async moveIntoPlace(): Promise<void> {
    for (const folder of FOLDERS) {
      const [staged, target] = [join(this.#staging, folder), join(this.#dataDir, folder)];
      await rm(target, { recursive: true, force: true });
      if (this.#folders.has(staged)) await rename(staged, target);
    }
  }

  discard(): Promise<void> {
    return rm(this.#staging, { recursive: true, force: true });
  }
}
