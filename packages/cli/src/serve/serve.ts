import { rm, writeFile } from "node:fs/promises";
import { createSignInCode } from "@taskherd/core/users/sign-in";
import type { ModuleFlags } from "../commands/options.ts";
import { EXIT } from "../exit.ts";
import { addressFile, keyFiles } from "../local.ts";
import { onSignals } from "../signals.ts";
import { readEnvironment, type Variables } from "./environment.ts";
import { launch, type Role, type Running } from "./launch.ts";
import { logStrayRejections, openLog } from "./log.ts";

const OWN_SECRETS = ["TASKHERD_ADMIN_KEY", "TASKHERD_ENCRYPTION_KEY", "TASKHERD_ENCRYPTION_KEY_PREVIOUS"];

/** The environment, whose secrets are removed from the process: whatever an action starts would inherit them. */
export function takeVariables(): Variables {
  const variables = { ...process.env };
  for (const name of OWN_SECRETS) delete process.env[name];
  return variables;
}

/** Runs until a signal says stop. */
export async function serve(role: Role, { actionsModule: modules, actionsFile: files }: ModuleFlags): Promise<void> {
  const variables = takeVariables();
  const log = await openLog(readEnvironment(variables).LOG_LEVEL);
  logStrayRejections(log);

  const running = await launch({ role, variables, log, modules, files });
  const { url, worker, shell, env } = running;
  const stopped = new Promise<void>((resolve) => onSignals(["SIGINT", "SIGTERM"], EXIT.failed, resolve));
  if (url) log.info({ url }, "api ready");
  if (worker) {
    log.info(shell.notice);
    log.info({ worker_id: worker.id(), queues: env.TASKHERD_QUEUES, slots: env.TASKHERD_CONCURRENCY }, "worker ready");
  }
  if (role === "start") await welcome(running);
  await stopped;
  log.info("Stopping once running tools have ended. Signal again to stop at once.");
  if (role === "start") await rm(addressFile(env.TASKHERD_DATA_DIR), { force: true });
  await running.stop();
  log.info("Stopped");
}

const quoted = (path: string): string => `'${path.replaceAll("'", "'\\''")}'`;

async function welcome({ url, env, core }: Running): Promise<void> {
  const { dataDir } = core.options;
  await writeFile(addressFile(dataDir), `${url}\n`);
  const keyFile = keyFiles(dataDir).admin;
  const key = env.TASKHERD_ADMIN_KEY ? "$TASKHERD_ADMIN_KEY" : `$(cat ${quoted(keyFile)})`;
  const demo = core.config.providers.length === 0;
  const lines = [
    `taskherd is running at ${url}`,
    "",
    `  Dashboard  ${url}/#sign-in=${await createSignInCode(core)}  (signs you in once, within an hour)`,
    `  API key    ${env.TASKHERD_ADMIN_KEY ? "from TASKHERD_ADMIN_KEY" : keyFile}`,
    `  Database   ${core.database.backend.location}`,
    ...(demo
      ? ["  Model      demo:tour, a script. Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or connect one in the dashboard."]
      : []),
    "",
    "Try a task:",
    `  curl ${url}/v1/tasks -H "Authorization: Bearer ${key}" -d '{"prompt": "Show me around"}'`,
  ];
  process.stderr.write(`\n${lines.join("\n")}\n\n`);
}
