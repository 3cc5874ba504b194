import type { Chore } from "../chore.ts";
import { type Core, transact } from "../core.ts";
import { DatabaseUnavailable } from "../db/errors.ts";
import { statement } from "../db/sql.ts";
import { lockUsers } from "../tasks/locked.ts";
import { choreOf, type LocalChannel, type Parcel } from "./channel.ts";
import { PARCEL_COLUMNS, settle, verdictOf } from "./settle.ts";

const PAGE = 20;
/** For rows that are due but in another worker's hands. */
const BUSY_MS = 100;

const WAITING = "from deliveries where channel = $1 and lane = '' and status = 'pending'";
const NEXT = statement<{ ms: number | null }>(
  "next_local_delivery",
  `select (extract(epoch from next_attempt_at - taskherd_now()) * 1000)::float8 as ms
  ${WAITING} order by next_attempt_at limit 1`,
);
const TAKE = statement<Parcel>(
  "take_local_deliveries",
  `select ${PARCEL_COLUMNS} ${WAITING} and next_attempt_at <= taskherd_now()
  order by next_attempt_at, seq limit $2 for no key update skip locked`,
);

/** The chore that serves a channel whose receiver is our own database. */
export function localChore<Payload>(channel: LocalChannel<Payload>): Chore {
  return {
    name: choreOf(channel.name),
    everyMs: 2000,
    async run(core) {
      const [next] = await core.run(NEXT, [channel.name]);
      if (typeof next?.ms !== "number" || next.ms > 0) return next?.ms;
      return (await deliverPage(core, channel, PAGE)) > 0 ? 0 : BUSY_MS;
    },
  };
}

/** Gives the number of rows that it took. */
async function deliverPage<Payload>(core: Core, channel: LocalChannel<Payload>, limit: number): Promise<number> {
  let parcels: Parcel[] = [];
  try {
    await transact(core, async (tx) => {
      parcels = (await tx.run(TAKE, [channel.name, limit])).map((row) => ({ ...row, attempts: row.attempts + 1 }));
      await lockUsers(
        tx,
        parcels.map((parcel) => parcel.user_id),
      );
      for (const parcel of parcels) await channel.deliver(tx, parcel as Parcel<Payload>);
      await settle(
        tx,
        parcels.map(({ id, attempts }) => ({ id, attempts })),
      );
    });
  } catch (err) {
    const [first] = parcels;
    if (!first || err instanceof DatabaseUnavailable) throw err;
    if (parcels.length === 1) {
      core.log.error({ err, delivery_id: first.id }, "A delivery failed");
      await settle(core, [verdictOf(first, err)]);
    } else {
      // One by one, so that a bad row holds back only itself.
      for (const _ of parcels) await deliverPage(core, channel, 1);
    }
  }
  return parcels.length;
}
