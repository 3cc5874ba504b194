import { existsSync, realpathSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import { StartupError } from "@taskherd/core/errors";
import { isWithin } from "@taskherd/core/workspace/locate";
import type { Import } from "../registry/modules.ts";

/** Which code a workflow may import, and where that is found. */
export interface ImportPolicy {
  /** Packages are found from here. */
  folder: string;
  /** What to load for an import. Throws if it is not allowed. */
  admit(wanted: Import): Import;
}

/** For a file that the person who started this process named. */
export const localImports = (folder: string): ImportPolicy => ({ folder, admit: (wanted) => wanted });

const VARIABLE = "TASKHERD_ALLOW_IMPORTS";
const PACKAGE = /^(@[\w.-]+\/)?[\w-][\w.-]*(\/[\w-][\w.-]*)*$/;
const isPath = (entry: string): boolean => /^[./]/.test(entry);

/** For workflows that callers send. `allowed` lists package names, and folders, which start with "." or "/". */
export function allowedImports(allowed: string, dataDir: string, folder: string = process.cwd()): ImportPolicy {
  const entries = allowed.split(",").map((entry) => entry.trim());
  const packages = entries.filter((entry) => entry && !isPath(entry));
  const folders = entries.filter(isPath).map((entry) => resolve(folder, entry));
  const wrong = packages.find((name) => !PACKAGE.test(name)) ?? folders.find((path) => !existsSync(path));
  if (wrong) throw new StartupError(`${VARIABLE}: "${wrong}" is neither a package's name nor a folder that exists`);
  return {
    folder,
    admit({ module, file, namespace }) {
      if (file !== undefined) return { file: findFile(file, folders, dataDir), namespace };
      if (packages.includes(module)) return { module, namespace };
      throw new Error(`the package "${module}" is not allowed. An operator can list it in ${VARIABLE}`);
    },
  };
}

function findFile(file: string, folders: string[], dataDir: string): string {
  for (const folder of folders) {
    const named = resolve(folder, file);
    if (!existsSync(named)) continue;
    const [root, path] = [realpathSync(folder), realpathSync(named)];
    // Users and agents write to the data folder, and packages are allowed one by one.
    const barred = isWithin(dataDir, path) || relative(root, path).split(sep).includes("node_modules");
    if (isWithin(root, path) && !barred) return path;
  }
  // One message whether or not the file exists elsewhere, so that it tells nothing of the server's disk.
  throw new Error(`"${file}" is in none of the folders that an operator lists in ${VARIABLE}`);
}
