import type { Page } from "@taskherd/contract/common";
import type { Cronjob, CronjobInput, CronjobListQuery, CronjobPatch } from "@taskherd/contract/schedules";
import { storable, toJson } from "@taskherd/engine/storable";
import { type SelectQueryBuilder, sql } from "kysely";
import { databaseNow } from "../clock.ts";
import type { Core, Tx } from "../core.ts";
import { forgetKeys } from "../db/idempotency.ts";
import { readPage } from "../db/paging.ts";
import type { CronjobRow } from "../db/schema/schedules.ts";
import { asId, newId } from "../db/sql.ts";
import type { Tables } from "../db/tables.ts";
import { ApiError, invalid, notFound } from "../errors.ts";
import { checkWebhookUrl, signerOf } from "../outbox/webhook-rows.ts";
import { type Owner, ownedBy } from "../owner.ts";
import { checkSize } from "../tasks/checks.ts";
import { draftTask } from "../tasks/draft.ts";
import { wakeAt } from "./due.ts";
import { expressionOf } from "./expression.ts";
import { inSlices } from "./in-slices.ts";
import { nextSlot } from "./slots.ts";
import { iso } from "./times.ts";
import { settingsZone } from "./zone.ts";

const DEFAULTS = {
  prompt: null,
  timezone: null,
  action_type: "task",
  enabled: true,
  attached_skills: [],
  overlap: "skip",
  catch_up_seconds: null,
  webhook_url: null,
  task: {},
} satisfies Partial<CronjobRow>;

type Definition = Pick<CronjobRow, keyof typeof DEFAULTS | "name" | "schedule">;
type ViewedRow = CronjobRow & { task_status: string | null };

const noSuchCronjob = (id: string): ApiError => notFound(`There is no cronjob "${id}".`);

export async function createCronjob(tx: Tx, owner: Owner, input: CronjobInput, id = newId()): Promise<Cronjob> {
  const job: Definition = { ...DEFAULTS, ...storable(input) };
  await checkAction(tx, owner.id, job);
  const timing = await timingOf(tx, job, job.timezone ?? (await settingsZone(tx)), null);
  const values = { ...job, ...jsonOf(job), ...timing, id, user_id: owner.id, signer_id: signerOf(owner) };
  await tx.db.insertInto("cronjobs").values(values).execute();
  return getCronjob(tx, owner, id);
}

/** Changes only what is given. The next run stays as it is, unless the schedule, the zone or `enabled` changes. */
export async function editCronjob(tx: Tx, owner: Owner, id: string, given: CronjobPatch): Promise<Cronjob> {
  const patch = storable(given);
  const defaultZone = await settingsZone(tx);
  const row = await lockCronjob(tx, owner, id);
  const job = { ...row, ...patch };
  if (patch.task?.workflow && patch.prompt === undefined) job.prompt = null;
  // A cronjob whose model or tools have gone can still be renamed, moved and switched off.
  const acts = [patch.prompt, patch.task, patch.action_type, patch.webhook_url].some((each) => each !== undefined);
  if (acts) await checkAction(tx, row.user_id, job);
  const moves = (["schedule", "timezone", "enabled"] as const).some((field) => job[field] !== row[field]);
  const timing = moves ? await timingOf(tx, job, job.timezone ?? defaultZone, row.last_slot) : {};
  const signer_id = webhookOf(job) === webhookOf(row) ? row.signer_id : signerOf(owner);
  const values = { ...patch, prompt: job.prompt, ...jsonOf(job), ...timing, signer_id };
  await tx.db.updateTable("cronjobs").set(values).where("id", "=", row.id).execute();
  return getCronjob(tx, owner, id);
}

/** Its history goes with it. Tasks that it has started stay, and go on. */
export async function removeCronjob(tx: Tx, owner: Owner, id: string): Promise<{ id: string; name: string }> {
  const removal = tx.db.deleteFrom("cronjobs").where("id", "=", asId(id)).where(ownedBy(owner));
  const removed = await removal.returning(["id", "name"]).executeTakeFirst();
  if (!removed) throw noSuchCronjob(id);
  await forgetKeys(tx, [removed.id]);
  return removed;
}

export async function getCronjob(core: Core, owner: Owner, id: string): Promise<Cronjob> {
  const row = await viewedRows(core, owner).where("id", "=", asId(id)).executeTakeFirst();
  if (!row) throw noSuchCronjob(id);
  return viewOf(row);
}

export async function listCronjobs(core: Core, owner: Owner, query: CronjobListQuery): Promise<Page<Cronjob>> {
  const own = viewedRows(core, owner);
  const wanted = query.enabled === undefined ? own : own.where("enabled", "=", query.enabled);
  const page = await readPage(wanted, query);
  const data: Cronjob[] = [];
  for await (const row of inSlices(page.data)) data.push(viewOf(row));
  return { ...page, data };
}

export async function lockCronjob(tx: Tx, owner: Owner, id: string): Promise<CronjobRow> {
  const own = tx.db.selectFrom("cronjobs").selectAll().where("id", "=", asId(id)).where(ownedBy(owner));
  const row = await own.forNoKeyUpdate().executeTakeFirst();
  if (!row) throw noSuchCronjob(id);
  return row;
}

export const webhookOf = (job: Definition): string | undefined => job.webhook_url ?? job.task.webhook_url;

const viewedRows = ({ db }: Core, owner: Owner): SelectQueryBuilder<Tables, "cronjobs", ViewedRow> =>
  db
    .selectFrom("cronjobs")
    .selectAll()
    .select(sql<string | null>`(select status from tasks t where t.id = last_run_task_id)`.as("task_status"))
    .where(ownedBy(owner));

function viewOf(row: ViewedRow & { bytes?: number }): Cronjob {
  const { zone, signer_id, last_slot, recorded_runs, bytes, task_status, ...shown } = row;
  const outcome = row.last_run_task_id ? "started" : "delivered";
  return {
    ...shown,
    description: expressionOf(row.schedule).describe(),
    last_run_status: row.last_run_at && (task_status ?? outcome),
  };
}

const jsonOf = ({ task, attached_skills }: Definition): { task: string; attached_skills: string } => ({
  task: toJson(task),
  attached_skills: toJson([...new Set(attached_skills)]),
});

async function checkAction(core: Core, userId: string, job: Definition): Promise<void> {
  checkWebhookUrl(core, job.webhook_url);
  if (job.webhook_url && job.task.webhook_url) throw invalid("task.webhook_url: give it or webhook_url, not both");
  if (job.action_type === "injection") {
    if (!job.prompt) throw invalid("prompt: required, since it is what an injection delivers");
    checkWebhookUrl(core, job.task.webhook_url);
    return checkSize("prompt", job.prompt);
  }
  await draftTask(core, userId, { ...job.task, prompt: job.prompt ?? undefined }).catch((error) => {
    if (!(error instanceof ApiError) || error.message.startsWith("prompt")) throw error;
    throw new ApiError(error.status, error.code, `task.${error.message}`, error.details);
  });
}

async function timingOf(
  tx: Tx,
  { schedule, enabled }: Definition,
  zone: string,
  lastSlot: string | null,
): Promise<Pick<CronjobRow, "zone" | "next_run_at">> {
  const now = await databaseNow(tx);
  const next = iso(nextSlot(schedule, zone, Date.parse(lastSlot && lastSlot > now ? lastSlot : now)));
  const next_run_at = enabled ? next : null;
  wakeAt(tx, "cronjobs", next_run_at, now);
  return { zone, next_run_at };
}
