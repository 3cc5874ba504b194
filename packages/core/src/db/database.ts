import { hash } from "node:crypto";
import { messageOf } from "@taskherd/engine/errors";
import { Kysely, PostgresDialect, type PostgresPool } from "kysely";
import type pg from "pg";
import { type Backend, ROW_TYPES } from "./backend.ts";
import { DatabaseUnavailable, isDeadlock, isOutdated, meansUnavailable } from "./errors.ts";
import type { Statement } from "./sql.ts";
import type { Tables } from "./tables.ts";

export interface Queries {
  db: Kysely<Tables>;
  /**
   * As `db`, but each text is planned once per connection. For frequent queries of a fixed text, whose best plan does
   * not depend on their values: write those that choose a partial index as literals.
   */
  planned: Kysely<Tables>;
  run<Row>(statement: Statement<Row>, values: unknown[]): Promise<Row[]>;
}

type Query = (config: pg.QueryConfig) => Promise<pg.QueryResult>;

// The time-out frees the locks of a process that froze in mid-transaction.
const BEGIN = "begin; set local idle_in_transaction_session_timeout = '8s'";
const DEADLOCK_TRIES = 10;

export class Database {
  readonly backend: Backend;
  /** Each statement is its own transaction. */
  readonly queries: Queries;
  /** The same on the backend's `stepPool`. */
  readonly forSteps: Queries;

  constructor(backend: Backend) {
    this.backend = backend;
    this.queries = this.#queriesOn((config) => this.#borrow(backend.pool, (query) => query(config)));
    this.forSteps = this.#queriesOn((config) => this.#borrow(backend.stepPool, (query) => query(config)));
  }

  /** `work` runs again from the start after a deadlock or a migration, so it must have no effect outside the database. */
  async transaction<T>(work: (queries: Queries) => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#borrow(this.backend.pool, (query) => this.#transact(query, work));
      } catch (error) {
        if (!isDeadlock(error) || tries === DEADLOCK_TRIES) throw error;
      }
    }
  }

  async #transact<T>(query: Query, work: (queries: Queries) => Promise<T>): Promise<T> {
    await query({ text: BEGIN });
    try {
      const result = await work(this.#queriesOn(query));
      const { command } = await query({ text: "commit" });
      if (command !== "COMMIT")
        throw new Error("a statement failed and its error was swallowed, so nothing was stored");
      return result;
    } catch (error) {
      await query({ text: "rollback" });
      throw error;
    }
  }

  async #borrow<T>(pool: pg.Pool, work: (query: Query) => Promise<T>): Promise<T> {
    const client = await pool.connect().catch((error) => {
      throw unavailable(error);
    });
    // A broken connection gets no further statement: closing it rolls back.
    let broken: DatabaseUnavailable | undefined;
    const query: Query = (config) =>
      broken
        ? Promise.reject(broken)
        : client.query(config).catch((error) => {
            if (!meansUnavailable(error) && !isOutdated(error)) throw error;
            if (this.backend.kind === "postgres") broken = unavailable(error);
            throw broken ?? unavailable(error);
          });
    try {
      return await work(query);
    } catch (error) {
      if (!isOutdated(broken?.cause)) throw error;
    } finally {
      client.release(broken !== undefined);
    }
    // A newer version has migrated the database. Nothing was stored, and a new connection prepares afresh.
    return this.#borrow(pool, work);
  }

  #queriesOn(query: Query): Queries {
    const { prepares } = this.backend;
    const send = (text: string, values: unknown[], name?: string): Promise<pg.QueryResult> =>
      query({ name: prepares ? name : undefined, text, values, types: ROW_TYPES });
    return {
      db: kyselyOn(send),
      planned: kyselyOn((text, values) => send(text, values, hash("sha1", text))),
      run: async ({ name, text }, values) => (await send(text, values, name)).rows,
    };
  }
}

export function kyselyOn(query: (text: string, values: unknown[]) => Promise<pg.QueryResult>): Kysely<Tables> {
  const client = { query, release: (): void => {} };
  const pool = { connect: async () => client, end: async () => {} } as unknown as PostgresPool;
  return new Kysely({ dialect: new PostgresDialect({ pool }) });
}

const unavailable = (cause: unknown): DatabaseUnavailable =>
  new DatabaseUnavailable(`The database is unavailable: ${messageOf(cause)}`, { cause });
