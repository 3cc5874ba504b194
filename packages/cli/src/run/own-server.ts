import { Console } from "node:console";
import { randomBytes } from "node:crypto";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { createClient } from "@taskherd/contract/client";
import { databaseNow } from "@taskherd/core/clock";
import { FolderInUse } from "@taskherd/core/db/folder-lock";
import { DEFAULT_QUEUE } from "@taskherd/core/tasks/draft";
import { moveQueue } from "@taskherd/core/tasks/move-queue";
import { localImports } from "@taskherd/tools/workflow/imports";
import type { ModuleFlags } from "../commands/options.ts";
import { globals } from "../globals.ts";
import { keyFiles } from "../local.ts";
import { readEnvironment } from "../serve/environment.ts";
import { keyFrom } from "../serve/key-file.ts";
import { type Launch, launch, type Running } from "../serve/launch.ts";
import { logStrayRejections, readableLog } from "../serve/log.ts";
import { takeVariables } from "../serve/serve.ts";
import { note, paint } from "../terminal/output.ts";
import type { Venue } from "./run.ts";

interface Needs extends ModuleFlags {
  hasLocalCode: boolean;
  importsFrom?: string;
  /** The default model of the server that is running, if one is. */
  serverModel?: string | null;
  /** Where an unfinished task goes when this process ends. */
  laterQueue?: string;
}

/** A server for one run. Its worker has a queue of its own, so it takes no other task and no other worker takes this one. */
export async function openOwnServer(needs: Needs): Promise<Venue> {
  const queue = `run-${randomBytes(6).toString("hex")}`;
  const given = takeVariables();
  const variables = { ...given, HOST: "127.0.0.1", PORT: "0", TASKHERD_WORKER_PORT: "", TASKHERD_QUEUES: queue };
  const env = readEnvironment(variables);
  const log = await readableLog(given.LOG_LEVEL?.trim() ? env.LOG_LEVEL : "warn", process.stderr);
  logStrayRejections(log);
  // What an action logs must not mix with the result.
  globalThis.console = new Console(process.stderr);

  const imports = needs.importsFrom ? localImports(needs.importsFrom) : undefined;
  const plan: Launch = {
    role: "start",
    variables,
    log,
    imports,
    modules: needs.actionsModule,
    files: needs.actionsFile,
  };
  const running = await launch(plan).catch((error: unknown) => {
    if (error instanceof FolderInUse)
      return launchAside(plan, env.TASKHERD_DATA_DIR, needs.serverModel === "demo:tour");
    throw error;
  });
  const { core, url, worker } = running;
  const apiKey = env.TASKHERD_ADMIN_KEY ?? (await keyFrom(keyFiles(env.TASKHERD_DATA_DIR).admin));
  const since = new Date(await databaseNow(core)).toISOString();
  const keepsTasks = !needs.hasLocalCode && !core.options.databaseDir;
  return {
    client: createClient({ url, apiKey, user: globals.user }),
    queue,
    keepsTasks,
    async close(task) {
      await worker?.stop();
      if (keepsTasks) await moveQueue(core, queue, needs.laterQueue ?? DEFAULT_QUEUE, since);
      if (keepsTasks && task && !task.finished_at)
        note("It is saved, and needs a server to go on: run taskherd start first.");
      const workspace = task && join(env.TASKHERD_DATA_DIR, "workspaces", task.user_id);
      const files = workspace ? await readdir(workspace).catch(() => []) : [];
      if (files.length > 0) note(paint("dim", `Workspace: ${workspace}`));
      await running.stop();
    },
  };
}

/** The embedded database takes one process at a time, so this run gets one that lasts as long as it does. */
async function launchAside(plan: Launch, dataDir: string, demo: boolean): Promise<Running> {
  note(
    paint(
      "dim",
      "Another taskherd has the database, so this run uses a temporary one, without saved providers or secrets.",
    ),
  );
  const databaseDir = await mkdtemp(join(dataDir, "run-"));
  const remove = (): Promise<void> => rm(databaseDir, { recursive: true, force: true });
  try {
    // The other database may hold a provider, and the demo must not stand in for that.
    const running = await launch({ ...plan, core: { databaseDir, demo } });
    return { ...running, stop: () => running.stop().finally(remove) };
  } catch (error) {
    await remove();
    throw error;
  }
}
