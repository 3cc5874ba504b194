import type { UserLimits } from "@taskherd/contract/users";
import { type ModelChoice, ModelChoiceError } from "@taskherd/models/providers";
import type { Core } from "../core.ts";
import { invalid } from "../errors.ts";
import { modelFor } from "../providers/choose.ts";
import { workersSetup } from "../providers/workers.ts";
import type { Draft } from "../tasks/draft.ts";
import { accountsOf } from "./accounts.ts";
import { priceProblem } from "./verdict.ts";

/** Refuses a cost limit on a model with no known price. Workers check again, before each call. */
export async function checkPrices(core: Core, { row, spec }: Draft, limits: UserLimits): Promise<void> {
  const accounts = accountsOf({ ...row, spec }, limits);
  // A workflow may never call the default model, and an extraction has no caller to refuse.
  if (accounts.length === 0 || row.kind === "extraction" || (spec.workflow && !spec.model)) return;
  const setup = await workersSetup(core);
  for (const reference of [spec.model, ...(spec.fallback_models ?? [])]) {
    let choice: ModelChoice;
    try {
      choice = modelFor(setup, reference, row.kind);
    } catch (error) {
      // A worker that has yet to start may know it.
      if (error instanceof ModelChoiceError) continue;
      throw error;
    }
    const problem = await priceProblem(accounts, choice);
    if (problem) throw invalid(problem);
  }
}
