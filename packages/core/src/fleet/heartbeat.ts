import { hash as hashWith } from "node:crypto";
import { hostname } from "node:os";
import { toJson } from "@taskherd/engine/storable";
import { sql } from "kysely";
import type { Chore } from "../chore.ts";
import { type Core, transact } from "../core.ts";
import type { Session } from "../db/backend.ts";
import { fromNow, newId } from "../db/sql.ts";
import type { Tables } from "../db/tables.ts";
import { sharedModels } from "../providers/workers.ts";

export type WorkerTraits = Pick<Tables["workers"], "queues" | "slots" | "shell">;

/** A worker whose session lock is gone is lost after this much silence. */
export const LOCKLESS_SILENCE_MS = 2000;
const LOCK_CLASS = 2;
const FORGET_AFTER_MS = 86_400_000;

export async function joinFleet(core: Core, traits: WorkerTraits): Promise<string> {
  const { version, leaseMs } = core.options;
  const id = newId();
  await transact(core, async (tx) => {
    // The folder's lock proves that whoever ran before is gone.
    if (core.database.backend.kind === "embedded") {
      await tx.db.updateTable("workers").set({ state: "lost" }).where("state", "in", ["live", "draining"]).execute();
    }
    const process_ = { host: hostname(), pid: process.pid, version, application_name: core.processName };
    const row = { id, ...traits, ...process_, lease_ms: leaseMs, catalogue_hash: await storeCatalogue(tx) };
    await tx.db.insertInto("workers").values(row).execute();
  });
  return id;
}

export function republish(core: Core, id: string): Promise<void> {
  return transact(core, async (tx) => {
    await tx.db
      .updateTable("workers")
      .set({ catalogue_hash: await storeCatalogue(tx) })
      .where("id", "=", id)
      .execute();
  });
}

async function storeCatalogue(core: Core): Promise<string> {
  const published = toJson({ ...core.catalogue.local(), models: sharedModels(core) });
  const hash = hashWith("sha256", published, "base64");
  // An update, so that the row is locked against the chore that forgets unused ones.
  await core.db
    .insertInto("catalogues")
    .values({ hash, published })
    .onConflict((clash) => clash.column("hash").doUpdateSet({ hash }))
    .execute();
  return hash;
}

/** `lost` if it may still be named on tasks, so that others take those over. */
export async function leaveFleet(core: Core, id: string, state: "stopped" | "lost"): Promise<void> {
  await core.db.updateTable("workers").set({ state }).where("id", "=", id).execute();
}

/** Shared, so that the lock of a half-dead earlier connection does not stand in the way. */
export async function holdSessionLock(session: Session, id: string, reconnected: boolean): Promise<void> {
  await session.query(`select pg_advisory_lock_shared(${LOCK_CLASS}, lock_id) from workers where id = $1`, [id]);
  if (reconnected)
    await session.query(
      "update workers set connected_at = taskherd_now(), steady_since = taskherd_now() where id = $1",
      [id],
    );
}

// After an outage every lock is gone, so one who has been silent since then gets a whole lease to come back.
const BEAT = `
  with me as (
    update workers set beat_at = taskherd_now(), state = case when $2 then 'draining' else state end,
      steady_since = case when taskherd_now() - beat_at < interval '1.5 s' then steady_since else taskherd_now() end
    where id = $1 and state in ('live', 'draining') returning *
  ), judged as (
    update workers set state = 'lost' where id = any(array(
      select w.id from workers w, me where w.state in ('live', 'draining') and w.id <> me.id and case
        when taskherd_now() - greatest(w.beat_at, me.steady_since) > w.lease_ms * interval '1 ms' then true
        when taskherd_now() - greatest(w.beat_at, me.connected_at) > interval '${LOCKLESS_SILENCE_MS} ms'
          and (w.beat_at >= me.connected_at or me.connected_at = me.created_at)
          then pg_try_advisory_xact_lock(${LOCK_CLASS}, w.lock_id)
      end for no key update of w skip locked))
    returning id, beat_at, application_name
  )
  select exists (select from me) as alive, set_config('synchronous_commit', 'off', true),
    array(select application_name from judged) as silenced,
    (select coalesce(json_agg(lost), '[]') from (
      select id, beat_at from judged union all
      select id, beat_at from workers w
      where state = 'lost' and exists (select from tasks where worker_id = w.id and status = 'running')
    ) lost) as lost`;

// A frozen process keeps its locks for as long as its connections live.
const TERMINATE = `
  select pg_terminate_backend(pid) from pg_stat_activity
  where application_name = any($1) and application_name <> current_setting('application_name') and usename = current_user`;

export interface Beat {
  /** False once others have judged this worker lost, which is final. */
  alive: boolean;
  /** Lost workers that tasks may still name. */
  lost: { id: string; beat_at: string }[];
}

/** Shows a sign of life, and judges the other workers. */
export async function beat(session: Session, id: string, draining: boolean): Promise<Beat> {
  const [row] = (await session.query(BEAT, [id, draining])).rows;
  if (row.silenced.length > 0) await session.query(TERMINATE, [row.silenced]);
  return row;
}

export const forgetWorkers: Chore = {
  name: "forget-workers",
  everyMs: 600_000,
  async run({ db }) {
    await db
      .deleteFrom("workers")
      .where("state", "in", ["lost", "stopped"])
      .where("beat_at", "<", fromNow(-FORGET_AFTER_MS))
      .where(sql<boolean>`not exists (select from tasks where worker_id = workers.id and status = 'running')`)
      .execute();
    const unused = db
      .selectFrom("catalogues")
      .select("hash")
      .where("hash", "not in", db.selectFrom("workers").select("catalogue_hash"));
    await db.deleteFrom("catalogues").where("hash", "in", unused.forUpdate().skipLocked()).execute();
  },
};
