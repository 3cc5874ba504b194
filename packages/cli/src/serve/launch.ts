import { fileURLToPath } from "node:url";
import { isTimeZone } from "@taskherd/contract/settings";
import type { Core, CoreOptions } from "@taskherd/core/core";
import { StartupError } from "@taskherd/core/errors";
import { addSlotGauge } from "@taskherd/core/fleet/gauges";
import { closeCore, openCore } from "@taskherd/core/open";
import { ensureAdmin } from "@taskherd/core/users/first-admin";
import { messageOf } from "@taskherd/engine/errors";
import { providersFromEnv } from "@taskherd/models/providers";
import { builtinTools } from "@taskherd/tools/builtins";
import { McpServers } from "@taskherd/tools/mcp/servers";
import { loadModules } from "@taskherd/tools/registry/modules";
import { type Registrable, Registry } from "@taskherd/tools/registry/registry";
import { openShell, type Shell } from "@taskherd/tools/shell/shell";
import { allowedImports, type ImportPolicy } from "@taskherd/tools/workflow/imports";
import { Workflows } from "@taskherd/tools/workflow/workflows";
import type { Worker } from "@taskherd/worker/worker";
import type { Logger } from "pino";
import { version } from "../../../../package.json" with { type: "json" };
import { keyFiles } from "../local.ts";
import { type Environment, readEnvironment, type Variables } from "./environment.ts";
import { keyFrom } from "./key-file.ts";
import { listen } from "./listen.ts";
import { shownEnvironment } from "./shown-environment.ts";

export type Role = "start" | "api" | "worker";

export interface Launch {
  role: Role;
  variables: Variables;
  log: Logger;
  modules?: readonly string[];
  files?: readonly string[];
  actions?: readonly Registrable[];
  /** What workflows may import, in place of TASKHERD_ALLOW_IMPORTS. Only for a process that serves no one else. */
  imports?: ImportPolicy;
  /** In place of what the variables say. */
  core?: Partial<CoreOptions>;
}

export interface Running {
  env: Environment;
  core: Core;
  registry: Registry;
  shell: Shell;
  url?: string;
  worker?: Worker;
  stop(): Promise<void>;
}

/** Wires the parts of one process together. They stop in the opposite order. */
export async function launch({
  role,
  variables,
  log,
  modules,
  files,
  actions = [],
  imports,
  core: overrides,
}: Launch): Promise<Running> {
  const env = readEnvironment(variables);
  const stops: (() => Promise<unknown>)[] = [];
  const stop = async (): Promise<void> => {
    for (const stopPart of stops.splice(0).reverse()) await stopPart();
  };
  try {
    if (variables.OTEL_EXPORTER_OTLP_ENDPOINT || variables.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT)
      stops.push((await import("./traces.ts")).exportTraces(version));
    const registry = new Registry(log);
    const options = { ...(await coreOptions(role, env, variables)), ...overrides };
    const core = await openCore(options, log, () => registry.published());
    stops.push(() => closeCore(core));
    const { dataDir, allowHosts } = core.options;
    // The API runs no command. It needs the tool only to know its name.
    const shell = await openShell({
      mode: role === "api" ? "approve" : env.TASKHERD_SHELL,
      dataDir,
      workspaces: core.workspaces,
      allowHosts,
    });
    stops.push(() => shell.close());
    registry.add(builtinTools(core, shell), "built-in");
    registry.add(actions, "code");
    await loadModules(registry, { modules, files }, log);
    const policy = imports ?? allowedImports(env.TASKHERD_ALLOW_IMPORTS, core.workspaces.dataDir);
    core.workflows = new Workflows(registry, policy, log);
    const running: Running = { env, core, registry, shell, stop };

    if (role !== "worker") {
      const generated = role === "start" && !env.TASKHERD_ADMIN_KEY;
      const key = generated ? await keyFrom(keyFiles(dataDir).admin, "th_") : env.TASKHERD_ADMIN_KEY;
      await ensureAdmin(core, key, generated ? "admin.key" : "TASKHERD_ADMIN_KEY");
      const { buildApi } = await import("@taskherd/api/app");
      const dashboardFolder = fileURLToPath(new URL("./web", import.meta.url));
      const api = await buildApi(core, registry, {
        dashboardFolder,
        corsOrigins: env.TASKHERD_CORS_ORIGINS,
        environment: shownEnvironment(env, variables),
      });
      const { url, close } = await listen(api, env.HOST, env.PORT, "PORT");
      running.url = url;
      stops.push(close);
    }
    if (role !== "api") {
      const mcp = new McpServers(registry, log);
      stops.push(() => mcp.close());
      core.config.onChange(() => void mcp.follow(core.config.settings.mcpServers));
      await mcp.follow(core.config.settings.mcpServers);
      if (role === "worker") addSlotGauge(core, async () => running.worker?.slots() ?? { busy: 0, free: 0 });
      if (env.TASKHERD_WORKER_PORT !== undefined) {
        const probes = (await import("@taskherd/api/probes")).buildProbes(core);
        stops.push((await listen(probes, env.HOST, env.TASKHERD_WORKER_PORT, "TASKHERD_WORKER_PORT")).close);
      }
      const { startWorker } = await import("@taskherd/worker/worker");
      const traits = { queues: env.TASKHERD_QUEUES, slots: env.TASKHERD_CONCURRENCY, shell: shell.mode };
      running.worker = await startWorker(core, registry, { ...traits, graceMs: env.TASKHERD_GRACE_SECONDS * 1000 });
      stops.push(running.worker.stop);
    }
    return running;
  } catch (error) {
    await stop();
    throw error;
  }
}

async function coreOptions(role: Role, env: Environment, variables: Variables): Promise<CoreOptions> {
  const missing = (["DATABASE_URL", "TASKHERD_ENCRYPTION_KEY"] as const).filter((name) => !env[name]);
  if (role !== "start" && missing.length > 0) {
    throw new StartupError(
      `taskherd ${role} needs ${missing.join(" and ")}. For one process that needs nothing, run taskherd start.`,
    );
  }
  return {
    version,
    dataDir: env.TASKHERD_DATA_DIR,
    databaseUrl: env.DATABASE_URL,
    directUrl: env.DATABASE_DIRECT_URL,
    redisUrl: env.REDIS_URL,
    poolSize: env.TASKHERD_DB_POOL,
    leaseMs: Math.round(env.TASKHERD_LEASE_SECONDS * 1000),
    allowHosts: env.TASKHERD_ALLOW_HOSTS,
    telegramUrl: env.TASKHERD_TELEGRAM_URL,
    encryptionKey: env.TASKHERD_ENCRYPTION_KEY ?? (await keyFrom(keyFiles(env.TASKHERD_DATA_DIR).encryption)),
    previousEncryptionKey: env.TASKHERD_ENCRYPTION_KEY_PREVIOUS,
    providers: providersIn(variables),
    model: env.TASKHERD_MODEL,
    demo: role === "start",
    timezone: env.TZ && isTimeZone(env.TZ) ? env.TZ : undefined,
  };
}

function providersIn(variables: Variables): CoreOptions["providers"] {
  try {
    return providersFromEnv(variables);
  } catch (error) {
    throw new StartupError(messageOf(error));
  }
}
