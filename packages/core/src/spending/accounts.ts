import type { Usage } from "@taskherd/contract/tasks";
import type { UserLimits } from "@taskherd/contract/users";
import type { TaskSpec } from "@taskherd/engine/journal";
import { toJson } from "@taskherd/engine/storable";
import type { Core, Tx } from "../core.ts";
import { statement } from "../db/sql.ts";
import type { Tables } from "../db/tables.ts";

/** A running total that model calls are charged to, with its limits. */
export type Account = {
  user_id: string;
  kind: Tables["accounts"]["kind"];
  /** A task's id or a budget's key. A day or a month is always the current one, in UTC. */
  key?: string;
  max_cost_usd?: number;
  max_total_tokens?: number;
};

export interface Balance extends Omit<Account, "max_cost_usd"> {
  max_cost_usd: number | null;
  cost_usd: number;
  tokens: number;
  /** When the next day or month begins. */
  renews_at: string | null;
}

interface Spender {
  id: string;
  user_id: string;
  parent_id?: string | null;
  spec: TaskSpec;
}

/** The limits of a task and of its ancestors. A child carries them in `internal.ancestors`. */
export function familyAccounts({ id, user_id, parent_id, spec }: Spender): Account[] {
  const { max_cost_usd, max_total_tokens, internal } = spec;
  const ancestors = (parent_id && (internal?.ancestors as Account[] | undefined)) || [];
  if (!max_cost_usd && !max_total_tokens) return ancestors;
  return [...ancestors, { user_id, kind: "task", key: id, max_cost_usd, max_total_tokens }];
}

export function userAccounts(user_id: string, limits: UserLimits): Account[] {
  const accounts: Account[] = [];
  // The month comes first: when both are spent, it is the longer wait.
  if (limits.max_cost_usd_per_month)
    accounts.push({ user_id, kind: "month", max_cost_usd: limits.max_cost_usd_per_month });
  if (limits.max_cost_usd_per_day) accounts.push({ user_id, kind: "day", max_cost_usd: limits.max_cost_usd_per_day });
  return accounts;
}

/** Every account that a task's calls are charged to. Most tasks have none. */
export function accountsOf(task: Spender, limits: UserLimits): Account[] {
  const { user_id, spec } = task;
  const budget: Account[] = spec.budget ? [{ user_id, kind: "budget", ...spec.budget }] : [];
  return [...familyAccounts(task), ...budget, ...userAccounts(user_id, limits)];
}

/** SQL for the UTC day or month that `w.kind` names, as it begins now. */
export const PERIOD_START = "date_trunc(w.kind, taskherd_now() at time zone 'UTC')";
export const ACCOUNT_KEY = `coalesce(w.key, to_char(${PERIOD_START}, 'YYYY-MM-DD'))`;
const WANTED_ACCOUNTS =
  "rows from (json_to_recordset($1) as (user_id uuid, kind text, key text, max_cost_usd float8)) with ordinality w";

const BALANCES = statement<Pick<Balance, "max_cost_usd" | "cost_usd" | "tokens" | "renews_at">>(
  "balances",
  `select coalesce(a.max_cost_usd, w.max_cost_usd) as max_cost_usd, coalesce(a.cost_usd, 0)::float8 as cost_usd,
    coalesce(a.tokens, 0) as tokens,
    case when w.key is null then (${PERIOD_START} + ('1 ' || w.kind)::interval) at time zone 'UTC' end as renews_at
  from ${WANTED_ACCOUNTS} left join lateral (
    select * from accounts where (user_id, kind, key) = (w.user_id, w.kind, ${ACCOUNT_KEY}) limit 1
  ) a on true order by ordinality`,
);

export async function readBalances(core: Core, accounts: readonly Account[]): Promise<Balance[]> {
  const rows = await core.run(BALANCES, [toJson(accounts)]);
  return rows.map((row, index) => ({ ...(accounts[index] as Account), ...row }));
}

export const isOutOfMoney = ({ cost_usd, max_cost_usd }: Balance): boolean => cost_usd >= (max_cost_usd ?? Infinity);
export const isSpent = (balance: Balance): boolean =>
  isOutOfMoney(balance) || balance.tokens >= (balance.max_total_tokens ?? Infinity);

const CHARGE = statement(
  "charge",
  `insert into accounts as a (user_id, kind, key, cost_usd, tokens)
  select user_id, kind, ${ACCOUNT_KEY}, $2::float8, $3 from ${WANTED_ACCOUNTS}
  on conflict (user_id, kind, key) do update set cost_usd = a.cost_usd + excluded.cost_usd, tokens = a.tokens + excluded.tokens`,
);

/** The caller holds the user's lock. */
export async function charge(tx: Tx, accounts: readonly Account[], usage: Usage): Promise<void> {
  await tx.run(CHARGE, [toJson(accounts), usage.cost_usd ?? 0, usage.input_tokens + usage.output_tokens]);
}
