import type { Core } from "@taskherd/core/core";
import { Batcher } from "@taskherd/core/db/batcher";
import { newId } from "@taskherd/core/db/sql";
import {
  type Account,
  accountsOf,
  type Balance,
  charge,
  isSpent,
  readBalances,
} from "@taskherd/core/spending/accounts";
import { recordLateReply } from "@taskherd/core/spending/late";
import { RECEIPT_MS } from "@taskherd/core/spending/ledger";
import { describeSpent, priceProblem, waitForFunds } from "@taskherd/core/spending/verdict";
import { throughOutages } from "@taskherd/core/tasks/commit";
import { limitsOf } from "@taskherd/core/users/limits";
import type { Entry, EntryData } from "@taskherd/engine/journal";
import type { ModelChoice } from "@taskherd/models/providers";
import type { Claim } from "./claim.ts";

type Reply = EntryData["model.replied"];

/** One statement reads the balances of all of a worker's tasks that ask at the same moment. */
export const balanceReader = (core: Core): Batcher<Account, Balance> =>
  new Batcher((accounts) => readBalances(core, accounts));

/** What a claim spends: it checks the limits before each call, and sees that every reply is paid for once. */
export class Tab {
  readonly #claim: Claim;
  readonly #balances: Batcher<Account, Balance>;
  readonly #unstored = new Map<string, Reply>();
  #accounts: Account[] = [];
  #closed = false;

  constructor(claim: Claim, balances: Batcher<Account, Balance>) {
    this.#claim = claim;
    this.#balances = balances;
  }

  async readLimits(): Promise<void> {
    const { core, task } = this.#claim;
    this.#accounts = accountsOf(task, await limitsOf(core, task.user_id));
  }

  /** The wait or the failure that takes the place of a call, if a limit forbids it. */
  async refusal(key: string, model: string, choice: ModelChoice): Promise<Entry | undefined> {
    if (this.#accounts.length === 0) return undefined;
    const { task, signal } = this.#claim;
    const failure = (message: string): Entry => ({
      type: "model.failed",
      data: { key, model, ms: 0, error: { kind: "fatal", message }, code: "budget_exceeded" },
    });
    const problem = await priceProblem(this.#accounts, choice);
    if (problem) return failure(problem);
    const read = (): Promise<Balance[]> => Promise.all(this.#accounts.map((account) => this.#balances.add(account)));
    const spent = (await throughOutages(read, signal)).find(isSpent);
    if (!spent) return undefined;
    const detail = describeSpent(spent, task.id);
    // Someone in a chat is better served by the reason than by silence until tomorrow.
    if (spent.kind === "task" || task.kind === "chat") return failure(detail);
    return { type: "wait.began", data: { key, on: waitForFunds(spent, detail) } };
  }

  async add(reply: Reply): Promise<void> {
    if (this.#closed) return this.#payLate(reply);
    this.#unstored.set(reply.key, reply);
    const accounts = this.#accounts;
    if (accounts.length > 0) this.#claim.journal.storeAlongside(reply.key, (tx) => charge(tx, accounts, reply.usage));
  }

  stored(entries: readonly Entry[]): void {
    for (const { type, data } of entries) if (type === "model.replied") this.#unstored.delete(data.key);
  }

  /** Replies that the journal never got were billed by their provider all the same. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const reply of this.#unstored.values()) await this.#payLate(reply);
  }

  async #payLate({ key, model, usage }: Reply): Promise<void> {
    const { core, task } = this.#claim;
    const { metadata } = task.spec;
    const call = { userId: task.user_id, model, usage, metadata, accounts: this.#accounts, receipt: newId() };
    await throughOutages(() => recordLateReply(core, task, key, call), AbortSignal.timeout(RECEIPT_MS)).catch((err) =>
      core.log.error({ err, task_id: task.id, model, usage }, "A model call is missing from the usage ledger"),
    );
  }
}
