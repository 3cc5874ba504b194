import type { Published } from "@taskherd/contract/tools";
import type { Logger } from "pino";
import { Registry } from "prom-client";
import type { Core, CoreOptions } from "./core.ts";
import type { Backend } from "./db/backend.ts";
import { Database } from "./db/database.ts";
import { openEmbedded } from "./db/embedded.ts";
import { Hints } from "./db/hints.ts";
import { migrate } from "./db/migrate.ts";
import { openPostgres } from "./db/postgres.ts";
import { newId } from "./db/sql.ts";
import { unlock } from "./encryption/unlock.ts";
import { Catalogue } from "./fleet/catalogue.ts";
import { addProcessGauges } from "./fleet/gauges.ts";
import { GuardedHttp } from "./net/http.ts";
import { postgresTransport, redisTransport } from "./queue/transport.ts";
import { Wakeups } from "./queue/wakeups.ts";
import { Config } from "./settings/config.ts";
import { Workspaces } from "./workspace/workspaces.ts";

type Location = Pick<CoreOptions, "dataDir" | "databaseDir" | "databaseUrl" | "directUrl" | "poolSize">;

export function openBackend(
  { dataDir, databaseDir = dataDir, databaseUrl: url, directUrl, poolSize }: Location,
  applicationName: string,
): Promise<Backend> {
  return url ? openPostgres({ url, directUrl, poolSize, applicationName }) : openEmbedded(databaseDir);
}

/** Connects and migrates. `published` tells what this process itself can run. */
export async function openCore(options: CoreOptions, log: Logger, published: () => Published): Promise<Core> {
  const processName = `taskherd ${newId()}`;
  const backend = await openBackend(options, processName);
  const database = new Database(backend);
  const core = { ...database.queries, options, processName, log, database, metrics: new Registry() } as Core;
  try {
    await migrate(backend, { withQueueTables: !options.redisUrl });
    core.cipher = await unlock(core);
    core.workspaces = new Workspaces(options.dataDir);
    core.http = new GuardedHttp(options.allowHosts);
    core.catalogue = new Catalogue(published);
    core.hints = new Hints(database, log);
    const transport = options.redisUrl ? await redisTransport(options.redisUrl, log) : postgresTransport(backend);
    core.wakeups = new Wakeups(transport, log, options.leaseMs);
    addProcessGauges(core);
    core.config = new Config(core);
    await core.config.start();
    return core;
  } catch (error) {
    await closeCore(core);
    throw error;
  }
}

export async function closeCore(core: Partial<Core>): Promise<void> {
  core.config?.stop();
  await Promise.all([core.wakeups?.close(), core.hints?.close()]);
  await core.database?.backend.close();
}
