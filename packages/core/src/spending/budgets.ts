import type { Budget, BudgetPatch } from "@taskherd/contract/usage";
import { toJson } from "@taskherd/engine/storable";
import { sql } from "kysely";
import type { Core, Tx } from "../core.ts";
import { notFound } from "../errors.ts";
import type { Owner } from "../owner.ts";
import type { Draft } from "../tasks/draft.ts";
import { recheckGates } from "../tasks/gates.ts";
import { lockUsers } from "../tasks/locked.ts";
import { gateOfAccount } from "./verdict.ts";

/** The first task to name a budget sets its cap. Later ones leave it, or a child or a cron run would undo a change. */
export async function openBudgets(core: Core, drafts: readonly Draft[]): Promise<void> {
  const named = drafts.flatMap(({ row, spec }) => (spec.budget ? [{ user_id: row.user_id, ...spec.budget }] : []));
  if (named.length === 0) return;
  await sql`
    insert into accounts (user_id, kind, key, max_cost_usd)
    select user_id, 'budget', key, max_cost_usd
    from rows from (json_to_recordset(${toJson(named)}) as (user_id uuid, key text, max_cost_usd float8)) with ordinality
    order by user_id, key, ordinality
    on conflict do nothing`.execute(core.db);
}

export async function getBudget({ db }: Core, owner: Owner, key: string): Promise<Budget> {
  const found = await db
    .selectFrom("accounts")
    .select(["key", "max_cost_usd", sql<number>`cost_usd::float8`.as("spent_usd")])
    .where(isBudget(owner, key))
    .executeTakeFirst();
  if (!found) throw notFound(`There is no budget "${key}". The first task that names a budget creates it.`);
  return found as Budget;
}

/** Wakes the tasks that wait for it, if the new cap leaves room. */
export async function updateBudget(tx: Tx, owner: Owner, key: string, patch: BudgetPatch): Promise<Budget> {
  await lockUsers(tx, [owner.id]);
  await tx.db.updateTable("accounts").set(patch).where(isBudget(owner, key)).execute();
  const budget = await getBudget(tx, owner, key);
  await recheckGates(tx, [{ user_id: owner.id, gate: gateOfAccount({ kind: "budget", key }) }]);
  return budget;
}

const isBudget = (owner: Owner, key: string) => sql<boolean>`(user_id, kind, key) = (${owner.id}, 'budget', ${key})`;
