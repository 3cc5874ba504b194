import type { Page } from "@taskherd/contract/common";
import type { User, UserInput } from "@taskherd/contract/users";
import type { Selectable } from "kysely";
import type { Core } from "../core.ts";
import { mapPage, type PageRequest, readPage } from "../db/paging.ts";
import { asId, newId } from "../db/sql.ts";
import type { Tables } from "../db/tables.ts";
import { notFound } from "../errors.ts";

function viewOf(row: Selectable<Tables["users"]>): User {
  const { id, name, role, external_id, created_at, max_running, max_cost_usd_per_day, max_cost_usd_per_month } = row;
  const limits = { max_running, max_cost_usd_per_day, max_cost_usd_per_month };
  return { id, name, role, external_id, limits, created_at };
}

async function readUser({ db }: Core, column: "id" | "external_id", value: string): Promise<User | undefined> {
  const row = await db.selectFrom("users").selectAll().where(column, "=", value).executeTakeFirst();
  return row && viewOf(row);
}

export async function getUser(core: Core, id: string): Promise<User> {
  const user = await readUser(core, "id", asId(id));
  if (!user) throw notFound(`There is no user "${id}".`);
  return user;
}

export const listUsers = async ({ db }: Core, page: PageRequest): Promise<Page<User>> =>
  mapPage(await readPage(db.selectFrom("users").selectAll(), page), viewOf);

export async function createUser(
  { db }: Core,
  id: string,
  { limits, role = "member", name }: UserInput,
): Promise<User> {
  const insert = db.insertInto("users").values({ id, name, role, ...limits });
  return viewOf(await insert.returningAll().executeTakeFirstOrThrow());
}

export const findExternalUser = (core: Core, externalId: string): Promise<User | undefined> =>
  core.config.cached(core, `external ${externalId}`, () => readUser(core, "external_id", externalId));

/** Of several first requests at once, all get the same member. */
export async function addExternalUser(core: Core, externalId: string): Promise<User | undefined> {
  await core.db
    .insertInto("users")
    .values({ id: newId(), name: externalId, external_id: externalId, role: "member" })
    .onConflict((clash) => clash.doNothing())
    .execute();
  return findExternalUser(core, externalId);
}

export async function roleOf(core: Core, userId: string): Promise<string | undefined> {
  return (await core.db.selectFrom("users").select("role").where("id", "=", userId).executeTakeFirst())?.role;
}
