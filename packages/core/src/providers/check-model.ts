import { messageOf } from "@taskherd/engine/errors";
import type { Core } from "../core.ts";
import { invalid } from "../errors.ts";
import { type ModelSetup, modelFor } from "./choose.ts";
import { hasOwn, workerSetups } from "./workers.ts";

/** Refuses a model that neither this process nor any worker could call. */
export async function checkModel(core: Core, field: string, reference: string | undefined): Promise<void> {
  if (!reference || !problemWith(reference, [core])) return;
  const problemAmong = (workers: ModelSetup[]): string | undefined =>
    // Until a worker has been seen, a process without provider variables cannot tell what the workers will have.
    workers.length > 0 || hasOwn(core) ? problemWith(reference, [...workers, core]) : undefined;
  const recent = await workerSetups(core, "recent");
  if (recent.length > 0 && !problemAmong(recent)) return;
  const problem = problemAmong(await workerSetups(core, "fresh"));
  if (problem) throw invalid(`${field}: ${problem}`);
}

/** Nothing if one of the setups has the model, else the reason that the first gives. */
function problemWith(reference: string, setups: ModelSetup[]): string | undefined {
  const problems: string[] = [];
  for (const setup of setups) {
    try {
      modelFor(setup, reference);
      return undefined;
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  return problems[0];
}
