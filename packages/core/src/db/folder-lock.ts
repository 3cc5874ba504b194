import { readFile, rm, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { lock } from "proper-lockfile";
import { StartupError } from "../errors.ts";

export class FolderInUse extends StartupError {}

// Long, because a statement blocks the thread that renews the lock.
const STALE_MS = 30_000;

/** PGlite takes no lock of its own, and two processes in one folder would ruin it. Returns the release. */
export async function lockFolder(folder: string): Promise<() => Promise<void>> {
  const lockfilePath = join(folder, "database.lock");
  const holderPath = join(folder, "database.holder");
  const holder = await readHolder(holderPath);
  const inUse = new FolderInUse(
    `The data folder ${folder} is in use by another taskherd${holder ? ` (process ${holder.pid} on ${holder.host})` : ""}. ` +
      "Stop that one, or set TASKHERD_DATA_DIR to another folder.",
  );
  if (holder?.host === hostname()) {
    // On this host there is no need to wait for staleness, and a holder that is only suspended keeps its lock.
    if (await isRunning(holder)) throw inUse;
    // Of several that find the holder dead, only the one that removes its record may break its lock.
    await rm(holderPath).then(
      () => rm(lockfilePath, { recursive: true, force: true }),
      () => {},
    );
  }
  const release = await lock(folder, { lockfilePath, stale: STALE_MS }).catch((error) => {
    throw error.code === "ELOCKED" ? inUse : error;
  });
  const self: Holder = { host: hostname(), pid: process.pid, started: await startOf(process.pid) };
  await writeFile(holderPath, JSON.stringify(self));
  return async () => {
    await rm(holderPath, { force: true });
    await release();
  };
}

interface Holder {
  host: string;
  pid: number;
  started: string;
}

const readHolder = (path: string): Promise<Holder | undefined> =>
  readFile(path, "utf8")
    .then(JSON.parse)
    .catch(() => undefined);

async function isRunning({ pid, started }: Holder): Promise<boolean> {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ESRCH") return false;
  }
  return (await startOf(pid)) === started;
}

/** Tells a process from a later one with the same id, as after a reboot or in a restarted container. */
async function startOf(pid: number): Promise<string> {
  const stat = await readFile(`/proc/${pid}/stat`, "utf8").catch(() => "");
  const [state, ...fields] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return state === "Z" ? "ended" : (fields[18] ?? "");
}
