import type { Wait } from "@taskherd/engine/journal";
import { priceOf } from "@taskherd/models/prices";
import type { ModelChoice } from "@taskherd/models/providers";
import type { Core } from "../core.ts";
import { referenceTo } from "../providers/choose.ts";
import type { Gate } from "../tasks/permits.ts";
import { readLimits } from "../users/limits.ts";
import { type Account, type Balance, isOutOfMoney, isSpent, readBalances, userAccounts } from "./accounts.ts";

const GATE = /^spent:(budget|day|month):(.*)$/s;

export const gateOfAccount = ({ kind, key = "" }: Pick<Account, "kind" | "key">): string => `spent:${kind}:${key}`;

/** Whether tasks wait at this gate for money that is now there. */
export async function hasFunds(core: Core, { user_id, gate }: Gate): Promise<boolean> {
  const [, kind, key] = GATE.exec(gate) ?? [];
  if (!kind) return false;
  const accounts: Account[] =
    kind === "budget"
      ? [{ user_id, kind, key }]
      : userAccounts(user_id, await readLimits(core, user_id)).filter((account) => account.kind === kind);
  return !(await readBalances(core, accounts)).some(isSpent);
}

/** Says which limit is spent, in words for the task with this id. */
export function describeSpent(balance: Balance, taskId: string): string {
  const { kind, key, tokens, cost_usd, max_cost_usd, max_total_tokens } = balance;
  const money = `${dollars(cost_usd)} of ${dollars(max_cost_usd ?? 0)}`;
  if (kind === "budget") return `The budget "${key}" is spent: ${money}. Raise it with PATCH /v1/budgets/:key.`;
  if (kind !== "task") return `The user's limit is spent: ${money} (max_cost_usd_per_${kind}). An admin can raise it.`;
  const whose = key === taskId ? "The task" : `Its ancestor ${key}`;
  const used = isOutOfMoney(balance)
    ? `${money} (max_cost_usd)`
    : `${tokens} of ${max_total_tokens} tokens (max_total_tokens)`;
  return `${whose} has used ${used}, subtasks included.`;
}

export const waitForFunds = (balance: Balance, detail: string): Wait => ({
  kind: "budget",
  gate: gateOfAccount(balance),
  until: balance.renews_at ?? undefined,
  detail,
});

/** A model whose calls cost nothing that we know of would slip past every cost limit. */
export async function priceProblem(accounts: readonly Account[], choice: ModelChoice): Promise<string | undefined> {
  const kind = accounts.find(({ max_cost_usd }) => max_cost_usd)?.kind;
  if (!kind || (await priceOf(choice.provider, choice.model))) return undefined;
  const field = {
    task: "max_cost_usd",
    budget: "budget",
    day: "max_cost_usd_per_day",
    month: "max_cost_usd_per_month",
  };
  return (
    `${field[kind]}: this limit cannot be kept, since ${referenceTo(choice)} has no known price. ` +
    `An admin can set one in models, with PATCH /v1/providers/${choice.provider.id}.`
  );
}

const dollars = (amount: number): string => `$${Number(amount.toPrecision(6))}`;
