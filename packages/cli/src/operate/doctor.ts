import { existsSync } from "node:fs";
import { access, constants, readFile, statfs } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Health } from "@taskherd/contract/fleet";
import type { Backend } from "@taskherd/core/db/backend";
import { kyselyOn } from "@taskherd/core/db/database";
import { FolderInUse } from "@taskherd/core/db/folder-lock";
import { appliedMigrations, MIGRATION_NAMES } from "@taskherd/core/db/migrate";
import { adoptKey } from "@taskherd/core/encryption/unlock";
import { Workspaces } from "@taskherd/core/workspace/workspaces";
import { messageOf } from "@taskherd/engine/errors";
import { providersFromEnv } from "@taskherd/models/providers";
import { openShell } from "@taskherd/tools/shell/shell";
import { Redis } from "ioredis";
import { findServer } from "../connect.ts";
import { EXIT } from "../exit.ts";
import { globals } from "../globals.ts";
import { keyFiles } from "../local.ts";
import { type Environment, readEnvironment } from "../serve/environment.ts";
import { paint, print, printJson } from "../terminal/output.ts";
import { inert } from "../terminal/text.ts";
import { withBackend } from "./database.ts";

type Finding = [status: "ok" | "warn" | "fail", detail: string];

const LOW_SPACE_GB = 1;
const COLOURS = { ok: "green", warn: "yellow", fail: "red" } as const;

/** Changes no data and calls no model. Gives the exit code. */
export async function doctor(): Promise<number> {
  const env = readEnvironment(process.env);
  const health = findServer()?.health();
  health?.catch(() => {});
  const checks: Record<string, () => Promise<Finding>> = {
    "data folder": () => checkFolder(env.TASKHERD_DATA_DIR),
    database: () => checkDatabase(env),
    redis: () => checkRedis(env),
    shell: () => checkShell(env),
    server: async () => checkServer(await health),
    model: async () => checkModel(await health?.catch(() => undefined)),
  };
  let failed = false;
  for (const [check, run] of Object.entries(checks)) {
    const [status, detail] = await run().catch((error): Finding => ["fail", messageOf(error)]);
    failed ||= status === "fail";
    if (globals.json) printJson({ check, status, detail });
    else print(`${paint(COLOURS[status], status.padEnd(4), process.stdout)}  ${check.padEnd(11)}  ${inert(detail)}`);
  }
  return failed ? EXIT.failed : EXIT.ok;
}

async function checkFolder(dataDir: string): Promise<Finding> {
  let nearest = dataDir;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  await access(nearest, constants.W_OK);
  const { bavail, bsize } = await statfs(nearest);
  const freeGb = (bavail * bsize) / 1e9;
  return [freeGb < LOW_SPACE_GB ? "warn" : "ok", `${dataDir}, with ${freeGb.toFixed(1)} GB free`];
}

async function checkDatabase(env: Environment): Promise<Finding> {
  if (!env.DATABASE_URL && !existsSync(join(env.TASKHERD_DATA_DIR, "database")))
    return ["ok", "embedded; taskherd start will make it"];
  return withBackend(env, (backend) => examine(backend, env)).catch((error): Finding => {
    if (error instanceof FolderInUse) return ["ok", "embedded, and open in a running taskherd"];
    throw error;
  });
}

function examine({ location, withDirectClient }: Backend, env: Environment): Promise<Finding> {
  return withDirectClient(async (client): Promise<Finding> => {
    const applied = await appliedMigrations(client);
    if (applied.length > 0) {
      const generated = await readFile(keyFiles(env.TASKHERD_DATA_DIR).encryption, "utf8").catch(() => "");
      const keys = {
        encryptionKey: env.TASKHERD_ENCRYPTION_KEY ?? generated.trim(),
        previousEncryptionKey: env.TASKHERD_ENCRYPTION_KEY_PREVIOUS,
      };
      await client.query("begin");
      await adoptKey({ db: kyselyOn((text, values) => client.query(text, values)) }, keys).finally(() =>
        client.query("rollback"),
      );
    }
    const { rows: unsafe } = await client.query(
      "select name from pg_settings where name in ('fsync', 'synchronous_commit') and setting = 'off'",
    );
    if (unsafe.length > 0) return ["warn", `${location} has ${unsafe[0].name} off, so a crash can lose or repeat work`];
    const pending = MIGRATION_NAMES.filter((name) => !applied.includes(name));
    return [
      "ok",
      `${location}; ${pending.length > 0 ? `the next start applies ${pending.join(", ")}` : "the schema is current and the encryption key fits"}`,
    ];
  });
}

async function checkRedis({ REDIS_URL }: Environment): Promise<Finding> {
  if (!REDIS_URL) return ["ok", "not used"];
  const redis = new Redis(REDIS_URL, { lazyConnect: true, retryStrategy: () => null, commandTimeout: 5000 });
  const cause = new Promise<never>((_, reject) => redis.on("error", reject));
  await Promise.race([cause, redis.connect().then(() => redis.ping())]).finally(() => redis.disconnect());
  return ["ok", new URL(REDIS_URL).host];
}

async function checkShell({
  TASKHERD_SHELL: mode,
  TASKHERD_DATA_DIR: dataDir,
  TASKHERD_ALLOW_HOSTS: allowHosts,
}: Environment): Promise<Finding> {
  const shell = await openShell({ mode, dataDir, allowHosts, workspaces: new Workspaces(dataDir) });
  await shell.close();
  return [shell.mode === "sandbox" ? "ok" : "warn", shell.notice];
}

function checkServer(health: Health | undefined): Finding {
  if (!health) return ["warn", "none is running here; run taskherd start, or set TASKHERD_URL and TASKHERD_API_KEY"];
  if (health.served_queues.length === 0) return ["warn", "it answers, but no worker serves a queue that is not paused"];
  return ["ok", `taskherd ${health.version}, serving ${health.served_queues.join(", ")}`];
}

function checkModel(health: Health | undefined): Finding {
  const model = health ? health.default_model : providersFromEnv(process.env)[0]?.id;
  if (model && model !== "demo:tour") return ["ok", model];
  return ["warn", "none found; set OPENAI_API_KEY or ANTHROPIC_API_KEY, or connect one in the dashboard"];
}
