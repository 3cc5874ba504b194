import { hash } from "node:crypto";
import type { JsonObject } from "@taskherd/contract/json";
import type { Usage } from "@taskherd/contract/tasks";
import { toJson } from "@taskherd/engine/storable";
import { sql } from "kysely";
import stringify from "safe-stable-stringify";
import { type Core, transact } from "../core.ts";
import { fromNow, newId } from "../db/sql.ts";
import { lockUsers } from "../tasks/locked.ts";
import { limitsOf } from "../users/limits.ts";
import { type Account, charge, userAccounts } from "./accounts.ts";

const NO_METADATA = "0".repeat(32);
/** How long a receipt guards against a repeat. */
export const RECEIPT_MS = 600_000;

export const hashOfMetadata = (metadata: JsonObject | undefined): string =>
  metadata ? hash("sha256", stringify(metadata), "hex").slice(0, NO_METADATA.length) : NO_METADATA;

export interface PaidCall {
  userId: string;
  /** `provider:model` */
  model: string;
  usage: Usage;
  metadata?: JsonObject;
  /** Default: the user's own. */
  accounts?: readonly Account[];
  /** A fresh id. Trying again with the same one adds nothing. */
  receipt?: string;
}

/** Enters a model call that no journal holds. Those in a journal are entered by the statement that stores them. */
export function recordUsage(core: Core, call: PaidCall): Promise<void> {
  const { userId, model, usage, metadata, receipt = newId() } = call;
  return transact(core, async (tx) => {
    await lockUsers(tx, [userId]);
    const entered = await tx.db
      .selectFrom("usage")
      .select("calls")
      .where("user_id", "=", userId)
      .where("minute", ">", fromNow(-2 * RECEIPT_MS))
      .where("worker_id", "=", receipt)
      .executeTakeFirst();
    if (entered) return;
    const row = { user_id: userId, minute: sql<string>`date_trunc('minute', taskherd_now())`, model, calls: 1 };
    const tags = { metadata_hash: hashOfMetadata(metadata), metadata: metadata && toJson(metadata) };
    await tx.db
      .insertInto("usage")
      .values({ ...row, ...tags, ...usage, worker_id: receipt })
      .execute();
    await charge(tx, call.accounts ?? userAccounts(userId, await limitsOf(tx, userId)), usage);
  });
}
