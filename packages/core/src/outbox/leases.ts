import type { Json } from "@taskherd/contract/json";
import { toJson } from "@taskherd/engine/storable";
import type { Core } from "../core.ts";
import { statement } from "../db/sql.ts";
import type { Parcel, RemoteChannel } from "./channel.ts";
import { PARCEL_COLUMNS } from "./settle.ts";

export type Leased = Parcel & { lane: string; lease: string };

const PAGE_BYTES = 8 * 1024 * 1024;
const PENDING = "channel = $1 and status = 'pending'";
const LEASE_END = "taskherd_now() + $2::float8 * interval '1 ms'";

/** The first row of every lane, found by hopping along an index, so that one receiver's backlog costs the others nothing. */
const heads = (order: string): string => `with recursive heads as (
  (select id, lane, next_attempt_at from deliveries where ${PENDING} order by lane, ${order} limit 1)
  union all
  select n.* from heads h, lateral (
    select id, lane, next_attempt_at from deliveries where ${PENDING} and lane > h.lane order by lane, ${order} limit 1
  ) n)`;

/** $3 is the room in all, $4 the room of each lane that is in use here, and $5 that of any other. */
const takeStatement = (name: string, order: string, which: string) =>
  statement<{ parcels: Leased[] | null; ms: number | null }>(
    name,
    `${heads(order)}, chosen as materialized (
      select d.id, sum(d.bytes) over (rows unbounded preceding) - d.bytes as bytes_ahead from heads h, lateral (
        select id, bytes from deliveries where ${which} and next_attempt_at <= taskherd_now()
          and id <> all($6::uuid[])
        order by next_attempt_at, seq limit coalesce(($4::jsonb ->> h.lane)::int, $5) for no key update skip locked
      ) d where h.next_attempt_at <= taskherd_now() limit $3
    ), taken as (
      update deliveries set attempts = attempts + 1, lease = gen_random_uuid(), next_attempt_at = ${LEASE_END}
      where id = any(array(select id from chosen where bytes_ahead < ${PAGE_BYTES})) returning ${PARCEL_COLUMNS}, lane, lease
    )
    select (select json_agg(taken) from taken) as parcels,
      case when (select count(*) from taken) = $3 or (select max(bytes_ahead) from chosen) >= ${PAGE_BYTES} then 0 else (
        select (extract(epoch from min(next_attempt_at) - taskherd_now()) * 1000)::float8 from heads
        where next_attempt_at > taskherd_now()) end as ms`,
  );
const TAKE_ANY = takeStatement("take_deliveries", "next_attempt_at, seq", `${PENDING} and lane = h.lane`);
const TAKE_FIRST = takeStatement("take_first_deliveries", "seq", "id = h.id");

/** Leases up to `room` due rows beside those `held`, and tells how soon there may be more. */
export async function takeLeases(
  core: Core,
  { name, perLane }: Pick<RemoteChannel, "name" | "perLane">,
  held: readonly Leased[],
  room: number,
): Promise<{ parcels: Leased[]; ms: number | null }> {
  const [take, width] = perLane === "in order" ? [TAKE_FIRST, 1] : [TAKE_ANY, perLane];
  const free = new Map<string, number>();
  for (const { lane } of held) free.set(lane, (free.get(lane) ?? width) - 1);
  const values = [name, core.options.leaseMs, room, toJson(Object.fromEntries(free)), width, held.map(({ id }) => id)];
  const [found] = await core.run(take, values);
  const parcels = (found?.parcels ?? []).map((row) => ({ ...row, created_at: new Date(row.created_at).toISOString() }));
  return { parcels, ms: found?.ms ?? null };
}

const RENEW = statement<{ id: string }>(
  "renew_deliveries",
  `update deliveries set next_attempt_at = ${LEASE_END} where id = any($1::uuid[]) and lease = any($3::uuid[]) returning id`,
);

/** Gives the ids of the rows that are still ours. */
export async function renewLeases(core: Core, held: readonly Leased[]): Promise<Set<string>> {
  const kept = await core.run(RENEW, [held.map(({ id }) => id), core.options.leaseMs, held.map(({ lease }) => lease)]);
  return new Set(kept.map(({ id }) => id));
}

const PROGRESS = statement(
  "save_delivery_progress",
  `update deliveries set progress = $4, next_attempt_at = ${LEASE_END} where id = $1 and lease = $3 returning id`,
);

export async function saveProgress(core: Core, { id, lease }: Leased, progress: Json): Promise<void> {
  const saved = await core.run(PROGRESS, [id, core.options.leaseMs, lease, toJson(progress)]);
  if (saved.length === 0) throw new Error("Another worker has taken this delivery over.");
}
