import type { Page } from "@taskherd/contract/common";
import type { Reminder, ReminderInput, ReminderListQuery, ReminderPatch } from "@taskherd/contract/schedules";
import { storable } from "@taskherd/engine/storable";
import type { Chore } from "../chore.ts";
import { databaseNow } from "../clock.ts";
import type { Core, Tx } from "../core.ts";
import { mapPage, readPage } from "../db/paging.ts";
import type { ReminderRow } from "../db/schema/schedules.ts";
import { asId, isAny, newId } from "../db/sql.ts";
import { conflict, invalid, notFound } from "../errors.ts";
import { enqueue, type Notice, toChat } from "../outbox/enqueue.ts";
import { checkWebhookUrl, signerOf, toWebhook } from "../outbox/webhook-rows.ts";
import { type Owner, ownedBy } from "../owner.ts";
import { checkSize } from "../tasks/checks.ts";
import { dueChore, wakeAt } from "./due.ts";
import { nextSlot } from "./slots.ts";
import { iso, LATEST_TIME, localTime, readTime } from "./times.ts";

const WHEN = ["at", "in_seconds", "schedule"] as const;

function viewOf(row: ReminderRow): Reminder {
  const { id, user_id, name, message, at, timezone, webhook_url, status, delivered_at, created_at } = row;
  return { id, user_id, name, message, at, timezone, webhook_url, status, delivered_at, created_at };
}

export async function createReminder(tx: Tx, owner: Owner, input: ReminderInput, id = newId()): Promise<Reminder> {
  const { at, ...columns } = await columnsOf(tx, input, null);
  if (!at) throw invalid(`at: give one of ${WHEN.join(", ")}`);
  const values = { ...columns, id, user_id: owner.id, at, signer_id: signerOf(owner) } as ReminderRow;
  return viewOf(await tx.db.insertInto("reminders").values(values).returningAll().executeTakeFirstOrThrow());
}

export async function editReminder(tx: Tx, owner: Owner, id: string, patch: ReminderPatch): Promise<Reminder> {
  const row = await readRow(tx, owner, id, "lock");
  if (row.status !== "pending") throw conflict(`This reminder is already ${row.status}. Create a new one.`);
  const signer_id = patch.webhook_url && patch.webhook_url !== row.webhook_url ? signerOf(owner) : row.signer_id;
  const edit = tx.db.updateTable("reminders").set({ ...(await columnsOf(tx, patch, row.timezone)), signer_id });
  return viewOf(await edit.where("id", "=", row.id).returningAll().executeTakeFirstOrThrow());
}

export async function cancelReminder(tx: Tx, owner: Owner, id: string): Promise<void> {
  const row = await readRow(tx, owner, id, "lock");
  if (row.status === "delivered") throw conflict("This reminder is already delivered.");
  await tx.db.updateTable("reminders").set({ status: "cancelled" }).where("id", "=", row.id).execute();
}

export const getReminder = async (core: Core, owner: Owner, id: string): Promise<Reminder> =>
  viewOf(await readRow(core, owner, id));

export async function listReminders(core: Core, owner: Owner, query: ReminderListQuery): Promise<Page<Reminder>> {
  const own = core.db.selectFrom("reminders").selectAll().where(ownedBy(owner));
  return mapPage(await readPage(query.status ? own.where("status", "=", query.status) : own, query), viewOf);
}

export const fireReminders: Chore = dueChore<ReminderRow>({
  table: "reminders",
  waiting: "status = 'pending'",
  dueAt: "at",
  bytes: "octet_length(message)",
  async fire(tx, rows, now) {
    const delivered = { status: "delivered", delivered_at: now } as const;
    const ids = rows.map(({ id }) => id);
    await tx.db.updateTable("reminders").set(delivered).where(isAny("id", ids)).execute();
    const outgoing = rows.flatMap((row) => {
      const notice: Notice = { type: "reminder.due", data: viewOf({ ...row, ...delivered }) };
      return [...toWebhook(notice, row.webhook_url, row.signer_id), toChat(notice)];
    });
    await enqueue(tx, outgoing);
  },
});

async function readRow(core: Core, owner: Owner, id: string, lock?: "lock"): Promise<ReminderRow> {
  const own = core.db.selectFrom("reminders").selectAll().where("id", "=", asId(id)).where(ownedBy(owner));
  const row = await (lock ? own.forNoKeyUpdate() : own).executeTakeFirst();
  if (!row) throw notFound(`There is no reminder "${id}".`);
  return row;
}

/** Checks what is given, and sets the alarm for a new time. */
async function columnsOf(tx: Tx, input: ReminderPatch, ownZone: string | null): Promise<Partial<ReminderRow>> {
  const { at, in_seconds = 0, schedule, ...columns } = storable(input);
  checkSize("message", input.message);
  checkWebhookUrl(tx, input.webhook_url);
  const [field, ...others] = WHEN.filter((name) => input[name] !== undefined);
  if (others.length > 0) throw invalid(`${field}: give it or ${others.join(" or ")}, but only one`);
  if (!field) return columns;

  const now = await databaseNow(tx);
  const zone = input.timezone ?? ownZone ?? tx.config.settings.timezone;
  let due = Date.parse(now) + Math.ceil(in_seconds * 1000);
  if (at !== undefined) due = readTime("at", at, zone);
  if (schedule !== undefined) due = nextSlot(schedule, zone, Date.parse(now));
  if (due < Date.parse(now)) throw invalid(`at: that time has passed. It is now ${localTime(now, zone)}.`);
  if (due > LATEST_TIME) throw invalid(`${field}: that is too far in the future`);
  wakeAt(tx, "reminders", iso(due), now);
  return { ...columns, at: iso(due) };
}
