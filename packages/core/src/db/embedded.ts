import { EventEmitter } from "node:events";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import pg from "pg";
import { type Backend, ROW_TYPES, type Session } from "./backend.ts";
import { openFolder } from "./embedded-folder.ts";
import { EmbeddedSocket } from "./embedded-socket.ts";
import { lockFolder } from "./folder-lock.ts";

/** PGlite in the data folder. It has one session, so the pool has one connection and callers take turns. */
export async function openEmbedded(dataDir: string): Promise<Backend> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  const unlock = await lockFolder(dataDir);
  const location = join(dataDir, "database");
  const database = await openFolder(location).catch(async (error) => {
    await unlock();
    throw error;
  });
  const pool = new pg.Pool({ stream: () => new EmbeddedSocket(database), ssl: false, max: 1, idleTimeoutMillis: 0 });
  const sessions = new Set<Session>();
  pool.on("connect", (client) => {
    client.on("notification", (message) => {
      for (const session of sessions) session.emit("notification", message);
    });
  });

  async function withClient<T>(work: (client: pg.ClientBase) => Promise<T>): Promise<T> {
    const client = await pool.connect();
    return work(client).finally(() => client.release());
  }

  /** Looks like a connection of one's own, but borrows the only one for each statement. */
  function sharedSession(types?: pg.CustomTypesConfig): Session & { release(): void } {
    const release = (): void => void sessions.delete(session);
    const session = Object.assign(new EventEmitter(), {
      query: (text: string, values?: unknown[]) => withClient((client) => client.query({ text, values, types })),
      release,
      end: async () => release(),
    });
    sessions.add(session);
    return session;
  }

  return {
    kind: "embedded",
    location,
    pool,
    stepPool: pool,
    prepares: true,
    openSession: async () => sharedSession(ROW_TYPES),
    openQueuePool: () => Object.assign(sharedSession(), { connect: async () => sharedSession() }) as unknown as pg.Pool,
    withDirectClient: withClient,
    upkeep: upkeeper(withClient),
    async close() {
      await pool.end();
      await database.close();
      await unlock();
    },
  };
}

// The same rule as autovacuum's, from the counters of this session.
const WORN_TABLES = `
  select format('%I.%I', schemaname, s.relname) as name from pg_stat_user_tables s join pg_class c on c.oid = s.relid
  where greatest(n_dead_tup, n_mod_since_analyze) > 500 + 0.1 * c.reltuples`;

/** PGlite never vacuums, analyses or checkpoints by itself. */
function upkeeper(withClient: Backend["withDirectClient"]): () => Promise<void> {
  const run = (text: string): Promise<pg.QueryResult> => withClient((client) => client.query(text));
  return async () => {
    await run("select pg_stat_force_next_flush()");
    for (const { name } of (await run(WORN_TABLES)).rows) await run(`vacuum (analyze) ${name}`);
    await run("checkpoint");
  };
}
