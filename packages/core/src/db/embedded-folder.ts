import { closeSync, existsSync, fsyncSync, openSync } from "node:fs";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { PGlite } from "@electric-sql/pglite";
import { PLANNER_SETTINGS } from "./backend.ts";

const SETTINGS = {
  ...PLANNER_SETTINGS,
  search_path: "public,bullmq",
  // The other methods reach a system call that the WebAssembly runtime ignores.
  wal_sync_method: "fsync",
};

/** Opens the PGlite database in `folder`, making it if need be, such that a commit is on disk when it returns. */
export async function openFolder(folder: string): Promise<PGlite> {
  if (!existsSync(folder)) await createFolder(folder);
  return start(folder);
}

/** Made aside and renamed, so that a first start that is cut short leaves no half-made database. */
async function createFolder(folder: string): Promise<void> {
  const draft = `${folder}.new`;
  await rm(draft, { recursive: true, force: true });
  await mkdir(draft, { mode: 0o700 });
  await (await start(draft)).close();
  for (const entry of await readdir(draft, { recursive: true })) syncPath(join(draft, entry));
  await rename(draft, folder);
  syncPath(dirname(folder));
}

async function start(folder: string): Promise<PGlite> {
  const [{ PGlite }, { NodeFS }] = await Promise.all([
    import("@electric-sql/pglite"),
    import("@electric-sql/pglite/nodefs"),
  ]);

  class SyncingFolder extends NodeFS {
    override async init(...[database, options]: Parameters<InstanceType<typeof NodeFS>["init"]>) {
      const { emscriptenOpts } = await super.init(database, options);
      emscriptenOpts.preRun?.push((runtime) => addFsync(runtime as unknown as Runtime));
      return { emscriptenOpts };
    }
  }

  const settings = Object.entries(SETTINGS).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  const startParams = [...PGlite.defaultStartParams.filter((flag) => flag !== "-F"), ...settings];
  return PGlite.create({ fs: new SyncingFolder(folder), startParams });
}

interface Runtime {
  NODEFS: {
    realPath(node: unknown): string;
    tryFSOperation(operation: () => void): void;
    stream_ops: { fsync?(stream: { nfd?: number; node: unknown }): number };
  };
}

/** PGlite's file system has no fsync of its own. */
function addFsync({ NODEFS }: Runtime): void {
  NODEFS.stream_ops.fsync = ({ nfd, node }) => {
    NODEFS.tryFSOperation(() => (nfd === undefined ? syncPath(NODEFS.realPath(node)) : fsyncSync(nfd)));
    return 0;
  };
}

function syncPath(path: string): void {
  const descriptor = openSync(path, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
