import { runMigrations } from "bullmq";
import { type Migration, Migrator, sql } from "kysely";
import type pg from "pg";
import type { Backend } from "./backend.ts";
import { kyselyOn } from "./database.ts";
import { sqlState } from "./errors.ts";
import { CHAT } from "./schema/chat.ts";
import { CONTEXTS } from "./schema/contexts.ts";
import { FLEET } from "./schema/fleet.ts";
import { FOUNDATION } from "./schema/foundation.ts";
import { OUTBOX } from "./schema/outbox.ts";
import { PROVIDERS } from "./schema/providers.ts";
import { SCHEDULES } from "./schema/schedules.ts";
import { SEARCH } from "./schema/search.ts";
import { SKILLS } from "./schema/skills.ts";
import { SPENDING } from "./schema/spending.ts";
import { TASK_SEARCH } from "./schema/task-search.ts";
import { TASK_TALLIES } from "./schema/task-tallies.ts";
import { TASKS } from "./schema/tasks.ts";
import { TELEGRAM } from "./schema/telegram.ts";
import { USERS } from "./schema/users.ts";

/** Migrations only add, so that old and new processes can share a database during a deploy. */
const MIGRATIONS: Record<string, string[]> = {
  "0001_schema": [
    FOUNDATION,
    USERS,
    TASKS,
    TASK_SEARCH,
    TASK_TALLIES,
    FLEET,
    PROVIDERS,
    SPENDING,
    OUTBOX,
    SCHEDULES,
    CONTEXTS,
    CHAT,
    SEARCH,
    SKILLS,
    TELEGRAM,
  ],
};

export const MIGRATION_NAMES = Object.keys(MIGRATIONS);

/** In the order of their making, so that each comes after those it refers to. The database may hold others' too. */
export const TABLE_NAMES: string[] = Object.values(MIGRATIONS)
  .flat()
  .flatMap((part) => part.match(/(?<=^create (?:unlogged )?table )\w+/gm) ?? []);

const MIGRATION_LOCK = 0x7461736b;

/** Brings the schema up to date and returns the migrations that ran. Any number of processes may call it at once. */
export function migrate(backend: Backend, { withQueueTables }: { withQueueTables: boolean }): Promise<string[]> {
  return backend.withDirectClient(async (client) => {
    await client.query("select pg_advisory_lock($1)", [MIGRATION_LOCK]);
    try {
      if (withQueueTables) await runMigrations(client);
      return await migrateOwnTables(client);
    } finally {
      await client.query("select pg_advisory_unlock($1)", [MIGRATION_LOCK]);
    }
  });
}

async function migrateOwnTables(client: pg.ClientBase): Promise<string[]> {
  const applied = await appliedMigrations(client);
  if (MIGRATION_NAMES.every((name) => applied.includes(name))) return [];
  // Kysely refuses a database that has migrations it does not know, which a newer release may have run.
  const known = { ...Object.fromEntries(applied.map((name) => [name, []])), ...MIGRATIONS };
  const migrations = Object.entries(known).map(([name, parts]) => [name, toMigration(parts)]);
  const migrator = new Migrator({
    db: kyselyOn((text, values) => client.query(text, values)),
    provider: { getMigrations: async () => Object.fromEntries(migrations) },
  });
  const { error, results = [] } = await migrator.migrateToLatest();
  if (error) throw error;
  return results.map(({ migrationName }) => migrationName);
}

const toMigration = (parts: string[]): Migration => ({
  async up(db) {
    // Better to fail than to queue behind a long query and block every worker that queues behind us.
    await sql.raw(["set local lock_timeout = '5s'", ...parts].join(";\n")).execute(db);
  },
});

export async function appliedMigrations(client: pg.ClientBase): Promise<string[]> {
  try {
    return (await client.query("select name from kysely_migration")).rows.map(({ name }) => name);
  } catch (error) {
    if (sqlState(error) === "42P01") return [];
    throw error;
  }
}
