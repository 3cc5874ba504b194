import type { Page, PageQuery } from "@taskherd/contract/common";
import type { CronjobRun } from "@taskherd/contract/schedules";
import { toJson } from "@taskherd/engine/storable";
import { databaseNow } from "../clock.ts";
import type { Core, Tx } from "../core.ts";
import { mapPage, readPage } from "../db/paging.ts";
import type { CronjobRow } from "../db/schema/schedules.ts";
import { newId, statement } from "../db/sql.ts";
import type { Owner } from "../owner.ts";
import { getCronjob, lockCronjob } from "./cronjobs.ts";
import { perform } from "./perform.ts";

const KEPT_RUNS = 1000;
const TRIM_EVERY = 100;

/** What became of a cronjob's slots, oldest first. Only the last can have run. */
export interface Outcome {
  job: CronjobRow;
  runs: (CronjobRun & { id?: string })[];
  /** Absent for a run by hand, which leaves the schedule alone. */
  next_run_at?: string;
}

const RECORD = statement(
  "record_cronjob_runs",
  `with recorded as (
    insert into cronjob_runs (id, cronjob_id, user_id, slot, by_hand, outcome, task_id)
    select * from json_to_recordset($1)
      as r(id uuid, cronjob_id uuid, user_id uuid, slot timestamptz, by_hand boolean, outcome text, task_id uuid)
  )
  update cronjobs c set (next_run_at, last_slot, recorded_runs, last_run_at, last_run_task_id)
    = (r.next_run_at, r.last_slot, r.recorded_runs, r.last_run_at, r.last_run_task_id)
  from json_to_recordset($2) as r(
    id uuid, next_run_at timestamptz, last_slot timestamptz, recorded_runs bigint, last_run_at timestamptz, last_run_task_id uuid)
  where c.id = r.id and c.id = any($3::uuid[])`,
);
const TRIM = statement(
  "trim_cronjob_runs",
  `delete from cronjob_runs where id = any(array(
    select old.id from unnest($1::uuid[]) as job(id), lateral (
      select id from cronjob_runs where cronjob_id = job.id order by created_at desc, id desc offset ${KEPT_RUNS}
    ) old))`,
);

/** Writes the history and moves each cronjob on. The caller holds their locks. */
export async function recordRuns(tx: Tx, outcomes: readonly Outcome[], now: string): Promise<void> {
  const history = outcomes.flatMap(({ job, runs, next_run_at }) =>
    runs.map((run) => ({ id: newId(), ...run, cronjob_id: job.id, user_id: job.user_id, by_hand: !next_run_at })),
  );
  const jobs = outcomes.map(({ job, runs, next_run_at }) => {
    const { slot, outcome, task_id } = runs.at(-1) as CronjobRun;
    const ran = outcome === "started" || outcome === "delivered";
    return {
      id: job.id,
      next_run_at: next_run_at ?? job.next_run_at,
      last_slot: next_run_at ? slot : job.last_slot,
      recorded_runs: job.recorded_runs + runs.length,
      last_run_at: ran ? now : job.last_run_at,
      last_run_task_id: ran ? task_id : job.last_run_task_id,
    };
  });
  await tx.run(RECORD, [toJson(history), toJson(jobs), jobs.map(({ id }) => id)]);
  const overgrown = outcomes.filter(
    ({ job, runs }) => job.recorded_runs >= KEPT_RUNS && (job.recorded_runs % TRIM_EVERY) + runs.length >= TRIM_EVERY,
  );
  if (overgrown.length > 0) await tx.run(TRIM, [overgrown.map(({ job }) => job.id)]);
}

export const performedRun = (slot: string, taskId: string | undefined): CronjobRun => ({
  slot,
  outcome: taskId ? "started" : "delivered",
  task_id: taskId ?? null,
});

/** Works on a cronjob that is off too, and is never skipped: unless overlap is allowed, its task waits its turn. */
export async function runCronjob(tx: Tx, owner: Owner, id: string, runId = newId()): Promise<CronjobRun> {
  const job = await lockCronjob(tx, owner, id);
  const slot = await databaseNow(tx);
  const run = performedRun(slot, (await perform(tx, [{ job, slot }])).get(job.id));
  await recordRuns(tx, [{ job, runs: [{ ...run, id: runId }] }], slot);
  return run;
}

const viewOf = ({ slot, outcome, task_id }: CronjobRun): CronjobRun => ({ slot, outcome, task_id });

/** The caller has checked who owns it. */
export const readRun = async ({ db }: Core, runId: string): Promise<CronjobRun> =>
  viewOf(await db.selectFrom("cronjob_runs").selectAll().where("id", "=", runId).executeTakeFirstOrThrow());

export async function listRuns(core: Core, owner: Owner, id: string, query: PageQuery): Promise<Page<CronjobRun>> {
  const job = await getCronjob(core, owner, id);
  const runs = core.db.selectFrom("cronjob_runs").selectAll().where("cronjob_id", "=", job.id);
  return mapPage(await readPage(runs, query), viewOf);
}
