import type { EventEmitter } from "node:events";
import pg from "pg";

/** A connection of one's own, for LISTEN and session locks. Emits `notification`, and `error` when it is gone. */
export interface Session extends EventEmitter {
  query(text: string, values?: unknown[]): Promise<pg.QueryResult>;
  end(): Promise<void>;
}

/** What differs between a Postgres server and the embedded database. */
export interface Backend {
  kind: "postgres" | "embedded";
  /** Where the data is, without any password. */
  location: string;
  pool: pg.Pool;
  /** One connection, for the statement that stores a worker's steps. Where there is no other, it is `pool`. */
  stepPool: pg.Pool;
  /** False behind a transaction pooler, which does not keep prepared statements. */
  prepares: boolean;
  openSession(): Promise<Session>;
  /** A pool on which BullMQ finds its tables. The caller ends it. */
  openQueuePool(): pg.Pool;
  /** Lends one connection that may run long statements and hold session locks. */
  withDirectClient<T>(work: (client: pg.ClientBase) => Promise<T>): Promise<T>;
  /** Does what a server does by itself. */
  upkeep?(): Promise<void>;
  close(): Promise<void>;
}

// Our queries are all written for an index. Without this, a plan made while a table was small is kept as it grows.
export const PLANNER_SETTINGS = { enable_seqscan: "off", jit: "off", random_page_cost: "1.1" };

const { builtins, getTypeParser } = pg.types;
const parseTime = getTypeParser(builtins.TIMESTAMPTZ);
const PARSERS = new Map<number, (text: string) => unknown>([
  [builtins.INT8, Number],
  [builtins.NUMERIC, Number],
  [builtins.TIMESTAMPTZ, (text) => parseTime(text).toISOString()],
]);

/** Rows come back in the shape of the API: times as ISO text, and every number as a number. */
export const ROW_TYPES = {
  getTypeParser: (oid: number) => PARSERS.get(oid) ?? getTypeParser(oid),
} as pg.CustomTypesConfig;
