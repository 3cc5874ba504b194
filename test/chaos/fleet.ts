import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startProxy } from "../harness/proxy.ts";
import { type Child, freePort } from "../harness/servers.ts";
import type { Stack } from "../harness/stack.ts";

const ACTIONS = fileURLToPath(new URL("./actions.ts", import.meta.url));
export const LEASE_SECONDS = 3;

export interface Member {
  child?: Child;
  start(): Promise<void>;
}

/** Two APIs and three workers, which reach Postgres and Redis through proxies that can break. */
export async function startFleet(stack: Stack) {
  const postgres = await startProxy(stack.env.DATABASE_URL);
  const redis = stack.redis && (await startProxy(stack.redis.url));
  stack.defer(() => [postgres.stop(), redis?.stop()]);
  const effectsLog = stack.file("effects.log", "");
  const shared = {
    DATABASE_URL: postgres.url,
    REDIS_URL: redis?.url,
    CHAOS_LOG: effectsLog,
    TASKHERD_LEASE_SECONDS: String(LEASE_SECONDS),
    TASKHERD_GRACE_SECONDS: "5",
    TASKHERD_ALLOW_HOSTS: "127.0.0.1",
    TASKHERD_DATA_DIR: join(stack.folder, "data"),
  };
  const member = (role, env = {}): Member => ({
    // As a supervisor would: a process that starts during an outage exits, and is started again.
    async start() {
      for (let tries = 1; ; tries++) {
        try {
          this.child = await stack.spawn(role, { env: { ...shared, ...env }, files: [ACTIONS] });
          return;
        } catch (error) {
          if (tries === 30) throw error;
        }
      }
    },
  });
  const ports = [await freePort(), await freePort()];
  const apis = ports.map((port) => member("api", { PORT: String(port) }));
  const workers = [member("worker"), member("worker"), member("worker")];
  await Promise.all([...apis, ...workers].map((each) => each.start()));
  return { stack, postgres, redis, apis, workers, effectsLog, urls: ports.map((port) => `http://127.0.0.1:${port}`) };
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;
