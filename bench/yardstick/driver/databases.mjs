// Throwaway Postgres and Redis servers on loopback, from the binaries on PATH.
import { execFileSync } from "node:child_process";
import { chownSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";

/** Postgres refuses to run as root, so root runs it as POSTGRES_OS_USER. */
function postgresOwner() {
  if (process.getuid() !== 0) return {};
  const id = (flag) => Number(execFileSync("id", [flag, process.env.POSTGRES_OS_USER ?? "postgres"]));
  return { uid: id("-u"), gid: id("-g") };
}

/** Default settings, so fsync and synchronous_commit are on, apart from max_connections. */
export async function startPostgres(stack) {
  const data = join(stack.dir, "postgres");
  const owner = postgresOwner();
  mkdirSync(data);
  if (owner.uid) chownSync(data, owner.uid, owner.gid);
  execFileSync("initdb", ["-D", data, "-U", "postgres", "--auth=trust", "--encoding=UTF8", "--locale=C"], {
    ...owner,
    cwd: data,
  });

  const port = await stack.port();
  const args = [
    "-D",
    data,
    "-h",
    "127.0.0.1",
    "-p",
    port,
    "-c",
    "unix_socket_directories=",
    "-c",
    "max_connections=300",
  ];
  await stack.spawn("postgres", "postgres", args, {
    ...owner,
    ready: /ready to accept connections/,
    stopSignal: "SIGQUIT",
  });
  const url = `postgres://postgres@127.0.0.1:${port}/postgres`;

  async function storage() {
    const client = new pg.Client(url);
    await client.connect();
    const { rows } = await client.query(`
      SELECT sum(pg_total_relation_size(relid))::float8 AS tables, (pg_current_wal_lsn() - '0/0')::float8 AS wal
      FROM pg_stat_user_tables`);
    await client.end();
    return rows[0];
  }
  return { url, storage };
}

/** As BullMQ advises for production: an append-only file synced every second, and no eviction. */
export async function startRedis(stack) {
  const port = await stack.port();
  const args = ["--bind", "127.0.0.1", "--port", port, "--appendonly", "yes", "--maxmemory-policy", "noeviction"];
  await stack.spawn("redis", "redis-server", args, { ready: /Ready to accept connections/ });
  return { url: `redis://127.0.0.1:${port}` };
}
