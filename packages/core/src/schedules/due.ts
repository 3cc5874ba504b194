import type { Chore } from "../chore.ts";
import { type Core, onceCommitted, type Tx, transact } from "../core.ts";
import { statement } from "../db/sql.ts";

const PAGE_ROWS = 1000;
const PAGE_BYTES = 8 * 1024 * 1024;
/** For rows that are due but in another worker's hands. */
const BUSY_MS = 50;

interface DueRows<Row> {
  table: "cronjobs" | "reminders";
  /** SQL: which rows wait, when each is due, and how large it is. */
  waiting: string;
  dueAt: string;
  bytes: string;
  /** Gets locked rows, the earliest first, and must leave at least the first no longer due. */
  fire(tx: Tx, rows: Row[], now: string): Promise<void>;
}

/** A chore that fires the rows of a table as they fall due. Workers share the work by skipping each other's locks. */
export function dueChore<Row>({ table, waiting, dueAt, bytes, fire }: DueRows<Row>): Chore {
  const next = statement<{ ms: number | null }>(
    `next_of_${table}`,
    `select (extract(epoch from ${dueAt} - taskherd_now()) * 1000)::float8 as ms
    from ${table} where ${waiting} order by ${dueAt} limit 1`,
  );
  const take = statement<Row & { now: string }>(
    `take_due_${table}`,
    `select * from (
      select *, taskherd_now() as now, sum(${bytes}) over (order by ${dueAt}, id) - ${bytes} as bytes_ahead from (
        select * from ${table} where ${waiting} and ${dueAt} <= taskherd_now()
        order by ${dueAt} limit ${PAGE_ROWS} for no key update skip locked
      ) locked
    ) page where bytes_ahead < ${PAGE_BYTES} order by ${dueAt}, id`,
  );
  return {
    name: table,
    everyMs: 2000,
    async run(core) {
      const [soonest] = await core.run(next, []);
      if (typeof soonest?.ms !== "number" || soonest.ms > 0) return soonest?.ms;
      return transact(core, async (tx) => {
        const rows = await tx.run(take, []);
        if (!rows[0]) return BUSY_MS;
        await fire(tx, rows, rows[0].now);
        return 0;
      });
    },
  };
}

/** Tells the workers of a new due time, in case it comes before their next look. */
export function wakeAt(core: Core, table: DueRows<never>["table"], dueAt: string | null, now: string): void {
  if (dueAt === null) return;
  const asked = performance.now();
  onceCommitted(core, () =>
    core.wakeups.setAlarm(table, Date.parse(dueAt) - Date.parse(now) - (performance.now() - asked)),
  );
}
