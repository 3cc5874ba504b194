import { historyOf } from "@taskherd/core/chat/history";
import { currentTime } from "@taskherd/core/clock";
import { modelFor } from "@taskherd/core/providers/choose";
import { agentProgram } from "@taskherd/engine/agent/program";
import type { Program } from "@taskherd/engine/program";
import { contextWindowOf } from "@taskherd/models/prices";
import { ModelChoiceError } from "@taskherd/models/providers";
import type { Claim } from "./claim.ts";

/** The program for a task's kind, with what it needs besides the journal. */
export async function programOf(claim: Claim, workflow?: Program<unknown>): Promise<Program<unknown>> {
  const { core, task } = claim;
  if (workflow) return workflow;
  claim.contextWindow = await windowOf(claim);
  return agentProgram({
    history: task.kind === "chat" ? await historyOf(core, task) : undefined,
    currentTime: currentTime(core, task.started_at),
    overlaps(name) {
      const action = claim.toolset().find(name);
      return action?.idempotent === true && !action.builtin;
    },
    loopDetection: () => core.config.settings.tasks.loopDetection,
    contextWindow: () => claim.contextWindow,
    overheadTokens: () => claim.overheadTokens,
  });
}

async function windowOf({ core, task }: Claim): Promise<number | undefined> {
  try {
    const { provider, model } = modelFor(core, task.spec.model, task.kind);
    return await contextWindowOf(provider, model);
  } catch (error) {
    // The first model call reports it.
    if (error instanceof ModelChoiceError) return undefined;
    throw error;
  }
}
