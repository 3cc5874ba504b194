import type { ReadToken, ReadTokenInput } from "@taskherd/contract/users";
import { sql } from "kysely";
import type { Chore } from "../chore.ts";
import type { Core, Tx } from "../core.ts";
import { transact } from "../core.ts";
import { type Created, createOnce, forgetKeys } from "../db/idempotency.ts";
import { fromNow, msUntil, NOW } from "../db/sql.ts";
import { conflict } from "../errors.ts";
import type { Owner } from "../owner.ts";
import { getRow } from "../tasks/read.ts";
import { type CredentialRequest, hashOf, NOT_SHOWN_AGAIN, textFor } from "./credentials.ts";

const PAGE = 5000;

export async function createReadToken(
  tx: Tx,
  owner: Owner,
  taskId: string,
  { expires_in_seconds = 3600 }: ReadTokenInput,
  request: CredentialRequest,
): Promise<Created<ReadToken>> {
  const { id: task_id, user_id } = await getRow(tx, owner, taskId);
  const tokenOf = (id: string): string => `tht_${textFor(tx, id, request)}`;
  return createOnce(tx, "read_tokens", request, {
    async create(id) {
      const token = tokenOf(id);
      const row = { id, task_id, user_id, hash: hashOf(token), expires_at: fromNow(expires_in_seconds * 1000) };
      const insert = tx.db.insertInto("read_tokens").values(row);
      return { token, ...(await insert.returning("expires_at").executeTakeFirstOrThrow()) };
    },
    async read(id) {
      const token = tokenOf(id);
      const same = tx.db.selectFrom("read_tokens").select("expires_at").where("hash", "=", hashOf(token));
      const first = await same.executeTakeFirst();
      if (!first) throw conflict(NOT_SHOWN_AGAIN);
      return { token, ...first };
    },
  });
}

export function grantOf(
  { db }: Core,
  token: string,
): Promise<{ task_id: string; user_id: string; left_ms: number | null } | undefined> {
  return db
    .selectFrom("read_tokens")
    .select(["task_id", "user_id", msUntil(sql`expires_at`).as("left_ms")])
    .where("hash", "=", hashOf(token))
    .where("expires_at", ">", NOW)
    .executeTakeFirst();
}

export const dropExpiredTokens: Chore = {
  name: "expired-tokens",
  everyMs: 10 * 60_000,
  run: (core) =>
    transact(core, async (tx) => {
      const expired = tx.db.selectFrom("read_tokens").select("id").where("expires_at", "<=", NOW);
      const page = expired.limit(PAGE).forUpdate().skipLocked();
      const dropped = await tx.db.deleteFrom("read_tokens").where("id", "in", page).returning("id").execute();
      await forgetKeys(
        tx,
        dropped.map(({ id }) => id),
      );
      return dropped.length === PAGE ? 0 : null;
    }),
};
