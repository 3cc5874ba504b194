import type { Page } from "@taskherd/contract/common";
import type { Delivery, DeliveryListQuery } from "@taskherd/contract/deliveries";
import type { Chore } from "../chore.ts";
import type { Core, Tx } from "../core.ts";
import { readPage } from "../db/paging.ts";
import { asId, fromNow, NOW } from "../db/sql.ts";
import { conflict, notFound } from "../errors.ts";
import { type Owner, ownedBy } from "../owner.ts";
import { choreOf } from "./channel.ts";

const KEPT_MS = 30 * 86_400_000;
const PRUNE_PAGE = 5000;
const SHOWN = [
  "id",
  "user_id",
  "channel",
  "type",
  "target",
  "task_id",
  "status",
  "attempts",
  "last_error",
  "next_attempt_at",
  "created_at",
] as const;

export function listDeliveries(core: Core, owner: Owner, query: DeliveryListQuery): Promise<Page<Delivery>> {
  let rows = core.db.selectFrom("deliveries").select(SHOWN).where(ownedBy(owner));
  if (query.channel) rows = rows.where("channel", "=", query.channel);
  if (query.status) rows = rows.where("status", "=", query.status);
  if (query.task_id) rows = rows.where("task_id", "=", asId(query.task_id));
  return readPage(rows, query);
}

/** Makes a failed or waiting delivery due now, with three more days of tries. */
export async function retryDelivery(tx: Tx, owner: Owner, id: string): Promise<Delivery> {
  const own = tx.db.selectFrom("deliveries").where("id", "=", asId(id)).where(ownedBy(owner));
  const found = await own
    .select([...SHOWN, "lease"])
    .forNoKeyUpdate()
    .executeTakeFirst();
  if (!found) throw notFound(`There is no delivery "${id}".`);
  const { lease, ...delivery } = found;
  if (delivery.status === "delivered") throw conflict("This delivery has already arrived.");
  // An attempt is under way, which is what was asked for.
  if (lease) return delivery;
  tx.afterCommit(() => tx.wakeups.setAlarm(choreOf(delivery.channel), 0));
  return tx.db
    .updateTable("deliveries")
    .set({ status: "pending", next_attempt_at: NOW, failing_since: null })
    .where("id", "=", delivery.id)
    .returning(SHOWN)
    .executeTakeFirstOrThrow();
}

export const pruneDeliveries: Chore = {
  name: "prune-deliveries",
  everyMs: 3_600_000,
  async run({ db }) {
    const old = db.selectFrom("deliveries").select("id").where("created_at", "<", fromNow(-KEPT_MS));
    const settled = old
      .where("status", "<>", "pending")
      .where((row) => row.or([row("failing_since", "is", null), row("failing_since", "<", fromNow(-KEPT_MS))]));
    const page = settled.limit(PRUNE_PAGE).forUpdate().skipLocked();
    const { numDeletedRows } = await db.deleteFrom("deliveries").where("id", "in", page).executeTakeFirstOrThrow();
    return numDeletedRows < PRUNE_PAGE ? null : 0;
  },
};
