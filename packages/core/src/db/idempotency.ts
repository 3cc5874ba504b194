import { hash } from "node:crypto";
import { toJson } from "@taskherd/engine/storable";
import { sql } from "kysely";
import stringify from "safe-stable-stringify";
import type { Tx } from "../core.ts";
import { conflict } from "../errors.ts";
import { isAny, newId } from "./sql.ts";
import type { Tables } from "./tables.ts";

export interface KeyedRequest {
  userId: string;
  key: string;
  body: unknown;
  /** The id that the object gets if the key is new. */
  id: string;
}

/** Gives, for each request, the id of the object that its key stands for: its own, or that of the first request. */
export async function claimKeys(tx: Tx, table: keyof Tables, requests: KeyedRequest[]): Promise<string[]> {
  const rows = requests.map(({ userId, key, body, id }, n) => ({ n, user_id: userId, key, hash: hashOf(body), id }));
  const asked = sql`json_to_recordset(${toJson(rows)}) as r(n int, user_id uuid, key text, hash text, id uuid)`;
  const matches = sql`(k.user_id, k.scope, k.key) = (r.user_id, ${table}, r.key)`;
  await sql`
    delete from idempotency_keys k using ${asked}
    where ${matches} and not exists (select from ${sql.table(table)} o where o.id = k.object_id)`.execute(tx.db);
  await sql`
    insert into idempotency_keys (user_id, scope, key, body_hash, object_id)
    select user_id, ${table}, key, hash, id from ${asked} order by user_id, key, n
    on conflict do nothing`.execute(tx.db);
  const held = await sql<{ key: string; object_id: string; same: boolean }>`
    select k.key, k.object_id, k.body_hash = r.hash as same
    from ${asked} join idempotency_keys k on ${matches} order by r.n`.execute(tx.db);
  const reused = held.rows.find(({ same }) => !same);
  if (reused) throw conflict(`The idempotency key "${reused.key}" was already used with another body.`);
  return held.rows.map((row) => row.object_id);
}

export interface Created<T> {
  value: T;
  /** False when an idempotency key led to an existing object. */
  created: boolean;
}

/** Creates one row of `table`, unless the request repeats an earlier one. */
export async function createOnce<T>(
  tx: Tx,
  table: keyof Tables,
  { key, ...request }: { userId: string; key: string | undefined; body: unknown },
  object: { create(id: string): Promise<T>; read(id: string): Promise<T> },
): Promise<Created<T>> {
  const id = newId();
  const [first = id] = key === undefined ? [] : await claimKeys(tx, table, [{ ...request, key, id }]);
  return first === id
    ? { value: await object.create(id), created: true }
    : { value: await object.read(first), created: false };
}

export async function forgetKeys(tx: Tx, objectIds: string[]): Promise<void> {
  await tx.db.deleteFrom("idempotency_keys").where(isAny("object_id", objectIds)).execute();
}

const hashOf = (body: unknown): string => hash("sha256", stringify(body) ?? "", "base64");
