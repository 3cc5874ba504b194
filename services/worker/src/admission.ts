import { pause } from "@taskherd/core/db/lasting-session";
import { hasLimits } from "@taskherd/core/providers/turns";
import type { Entry, Wait } from "@taskherd/engine/journal";
import type { ModelChoice } from "@taskherd/models/providers";
import type { Claim } from "./claim.ts";
import { waitForTurn } from "./throttle.ts";

interface Request {
  key: string;
  /** `provider:model` */
  model: string;
  choice: ModelChoice;
  earlier: readonly Entry[];
}

/** Makes the call once every limit allows it. Otherwise gives the wait or the failure that takes its place. */
export async function whenAllowed(
  claim: Claim,
  { key, model, choice, earlier }: Request,
  call: () => Promise<Entry | undefined>,
): Promise<Entry | undefined> {
  const { throttle, tab, task, modelSignal: signal } = claim;
  const waitOn = (on: Wait): Entry => ({ type: "wait.began", data: { key, on } });
  for (let hadTurn = false; !signal.aborted; hadTurn = true) {
    const paused = await throttle.sitOut(model, signal);
    const obstacle = paused ? waitOn(paused) : await tab.refusal(key, model, choice);
    if (obstacle || !hasLimits(choice.provider)) return obstacle ?? call();
    const ahead = hadTurn || task.kind === "chat" || earlier.some(isWaitForTurn);
    const pass = await throttle.passFor(choice.provider, ahead, signal);
    if (!pass) return signal.aborted ? undefined : waitOn(waitForTurn(choice.provider));
    try {
      if (pass.delayMs > 0) await pause(pass.delayMs, signal);
      // After a 429 it takes a new turn, or all who waited would start at once. Money may have run out too.
      if (!throttle.mayBePaused(model)) return (await tab.refusal(key, model, choice)) ?? (await call());
    } finally {
      pass.giveBack();
    }
  }
  return undefined;
}

const isWaitForTurn = (entry: Entry): boolean =>
  entry.type === "wait.began" && entry.data.on.kind === "provider" && entry.data.on.gate !== undefined;
