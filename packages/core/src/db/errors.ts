import pg from "pg";

/** The database could not be reached, or went away. A write may or may not have been committed. */
export class DatabaseUnavailable extends Error {}

// Connection trouble, exhausted resources (a full disk), a shutdown, an I/O fault, a standby, a stalled transaction.
const UNAVAILABLE_STATES = /^(08|53|57P|58|25006|25P03)/;

export const sqlState = (error: unknown): string | undefined =>
  error instanceof pg.DatabaseError ? error.code : undefined;

/** For errors that come out of the driver: all but the server's verdict on a statement mean unavailable. */
export const meansUnavailable = (error: unknown): boolean => UNAVAILABLE_STATES.test(sqlState(error) ?? "08");

/** A prepared `select *` whose table has gained a column. It fails for as long as its connection lives. */
export const isOutdated = (error: unknown): boolean =>
  error instanceof pg.DatabaseError && error.code === "0A000" && error.routine === "RevalidateCachedQuery";

export const isDeadlock = (error: unknown): boolean => sqlState(error) === "40P01";
