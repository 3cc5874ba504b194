import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { messageOf } from "@taskherd/engine/errors";
import pg from "pg";
import { StartupError } from "../errors.ts";
import { type Backend, PLANNER_SETTINGS, ROW_TYPES } from "./backend.ts";

export interface PostgresOptions {
  url: string;
  directUrl?: string;
  poolSize: number;
  /** Names this process's connections, so that others can end them if it freezes. */
  applicationName: string;
}

const CONNECT_MS = 5000;
const SESSION_QUERY_MS = 5000;
const POOL_QUERY_MS = 60_000;
/** A NAT or a load balancer drops a silent connection without a word, some after a minute. */
const KEEP_ALIVE_MS = 30_000;
const MIN_VERSION = 150_000;
const ignore = (): void => {};

export async function openPostgres({
  url,
  directUrl = url,
  poolSize,
  applicationName,
}: PostgresOptions): Promise<Backend> {
  const shared = {
    application_name: applicationName,
    connectionTimeoutMillis: CONNECT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
  };
  const prepares = directUrl === url;
  function tunedPool(size: pg.PoolConfig, settings: Record<string, string>): pg.Pool {
    const tuning = Object.entries(settings).map(([name, value]) => `set ${name} = ${value};`);
    return survivingPool({
      ...shared,
      ...size,
      connectionString: url,
      query_timeout: POOL_QUERY_MS,
      onConnect: prepares ? (client) => client.query(tuning.join("")) : undefined,
    });
  }
  const pool = tunedPool({ max: poolSize, idleTimeoutMillis: 60_000 }, PLANNER_SETTINGS);
  // Left to choose, Postgres plans a statement six times on each connection before it keeps a plan.
  const stepPool = tunedPool(
    { max: 1, idleTimeoutMillis: 0 },
    { ...PLANNER_SETTINGS, plan_cache_mode: "force_generic_plan" },
  );

  async function connectDirect(options?: pg.ClientConfig): Promise<pg.Client> {
    const client = new pg.Client({ ...shared, connectionString: directUrl, types: ROW_TYPES, ...options });
    client.on("error", ignore);
    await client.connect();
    return client;
  }

  const backend: Backend = {
    kind: "postgres",
    location: locationOf(url),
    pool,
    stepPool,
    prepares,
    openSession: () => connectDirect({ query_timeout: SESSION_QUERY_MS }),
    openQueuePool: () =>
      survivingPool({
        ...shared,
        connectionString: directUrl,
        max: 2,
        // A job is only a wake-up call, so it need not wait for the disk.
        onConnect: (client) => client.query("set search_path = bullmq; set synchronous_commit = off"),
      }),
    async withDirectClient(work) {
      const client = await connectDirect();
      return work(client).finally(() => client.end());
    },
    close: async () => void (await Promise.all([pool.end(), stepPool.end()])),
  };
  try {
    await backend.withDirectClient((direct) => checkServer(pool, direct));
  } catch (error) {
    await pool.end();
    if (error instanceof StartupError) throw error;
    const where = [...new Set([url, directUrl].map(locationOf))].join(" and ");
    throw new StartupError(`Cannot use the database at ${where}: ${messageOf(error)}. Check DATABASE_URL.`);
  }
  return backend;
}

/** A connection can break while it is idle or lent out, and an error that nobody listens for ends the process. */
function survivingPool(config: pg.PoolConfig): pg.Pool {
  return new pg.Pool(config).on("error", ignore).on("connect", (client) => client.on("error", ignore));
}

async function checkServer(pool: pg.Pool, direct: pg.ClientBase): Promise<void> {
  const { rows } = await direct.query(
    "select current_setting('server_version_num')::int as version, current_setting('server_encoding') as encoding",
  );
  if (rows[0].version < MIN_VERSION) throw new StartupError("taskherd needs Postgres 15 or later.");
  if (rows[0].encoding !== "UTF8") {
    throw new StartupError(`The database's encoding is ${rows[0].encoding}. Create one with ENCODING 'UTF8'.`);
  }
  const channel = `probe_${randomUUID().replaceAll("-", "")}`;
  await direct.query(`listen ${channel}`);
  const heard = once(direct, "notification", { signal: AbortSignal.timeout(CONNECT_MS) }).catch(ignore);
  await pool.query(`notify ${channel}`);
  if (await heard) return;
  throw new StartupError(
    "LISTEN does not work on this connection, as happens behind a transaction pooler such as PgBouncer. " +
      "Set DATABASE_DIRECT_URL to a direct connection to the same database as DATABASE_URL.",
  );
}

function locationOf(url: string): string {
  const { host, port, database } = new pg.Client(url);
  return `${host}:${port}/${database}`;
}
