import type { CronjobRun } from "@taskherd/contract/schedules";
import type { Chore } from "../chore.ts";
import type { Tx } from "../core.ts";
import type { CronjobRow } from "../db/schema/schedules.ts";
import { statement } from "../db/sql.ts";
import { dueChore } from "./due.ts";
import { inSlices } from "./in-slices.ts";
import { perform, type Slot } from "./perform.ts";
import { performedRun, recordRuns } from "./runs.ts";
import { dueSlots } from "./slots.ts";
import { iso } from "./times.ts";

/** Of the slots that one outage cost a cronjob, this many go on record. */
const RECORDED_SLOTS = 100;
/** A slot that is no later than this was not missed, however short its `catch_up_seconds`. */
const ON_TIME_SECONDS = 5;
/** Rows that are not planned within this time wait for the next page. */
const PLANNING_MS = 250;

const UNDER_WAY = statement<{ cronjob_id: string }>(
  "cronjobs_under_way",
  "select cronjob_id from tasks where cronjob_id = any($1::uuid[]) and status in ('queued', 'running', 'waiting')",
);

/** `slot` is the newest that is due. */
interface Plan extends Slot {
  missed: string[];
  next_run_at: string;
}

export const fireCronjobs: Chore = dueChore<CronjobRow>({
  table: "cronjobs",
  waiting: "next_run_at is not null",
  dueAt: "next_run_at",
  bytes: "bytes",
  async fire(tx, jobs, now) {
    const plans = await plansOf(jobs, now);
    const busy = await busyAmong(tx, jobs);
    const passedOver = ({ job, slot }: Plan): CronjobRun["outcome"] | undefined => {
      const allowedSeconds = Math.max(job.catch_up_seconds ?? Infinity, ON_TIME_SECONDS);
      if (Date.parse(now) - Date.parse(slot) > allowedSeconds * 1000) return "missed";
      return busy.has(job.id) ? "skipped" : undefined;
    };
    const taskIds = await perform(
      tx,
      plans.filter((plan) => !passedOver(plan)),
    );
    const outcomes = plans.map((plan) => {
      const outcome = passedOver(plan);
      const newest = outcome ? notRun(plan.slot, outcome) : performedRun(plan.slot, taskIds.get(plan.job.id));
      return { ...plan, runs: [...plan.missed.map((slot) => notRun(slot, "missed")), newest] };
    });
    await recordRuns(tx, outcomes, now);
  },
});

const notRun = (slot: string, outcome: CronjobRun["outcome"]): CronjobRun => ({ slot, outcome, task_id: null });

/** Cronjobs that are due together mostly share their schedule, which is then worked out once. */
async function plansOf(jobs: readonly CronjobRow[], now: string): Promise<Plan[]> {
  const deadline = performance.now() + PLANNING_MS;
  const known = new Map<string, Omit<Plan, "job">>();
  const plans: Plan[] = [];
  for await (const job of inSlices(jobs)) {
    const key = `${job.zone} ${job.next_run_at} ${job.schedule}`;
    const plan = known.get(key) ?? planOf(job, now);
    known.set(key, plan);
    plans.push({ ...plan, job });
    if (performance.now() > deadline) break;
  }
  return plans;
}

function planOf(job: CronjobRow, now: string): Omit<Plan, "job"> {
  const first = Date.parse(job.next_run_at as string);
  const { due, next } = dueSlots(job, { first, now: Date.parse(now), limit: RECORDED_SLOTS });
  const missed = due.map(iso);
  return { slot: missed.pop() as string, missed, next_run_at: iso(next) };
}

/** Those that skip a slot while their last run is under way, and have such a run. */
async function busyAmong(tx: Tx, jobs: readonly CronjobRow[]): Promise<Set<string>> {
  const skipping = jobs.filter((job) => job.overlap === "skip" && job.action_type === "task");
  const found = skipping.length > 0 ? await tx.run(UNDER_WAY, [skipping.map(({ id }) => id)]) : [];
  return new Set(found.map(({ cronjob_id }) => cronjob_id));
}
