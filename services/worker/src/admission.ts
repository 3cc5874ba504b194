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
  async function obstacle(): Promise<Entry | undefined> {
    const paused = await throttle.sitOut(model, signal);
    return paused ? waitOn(paused) : tab.refusal(key, model, choice);
  }

  const early = await obstacle();
  if (early || !hasLimits(choice.provider)) return early ?? call();
  const ahead = task.kind === "chat" || earlier.some(isWaitForTurn);
  const pass = await throttle.passFor(choice.provider, ahead, signal);
  if (!pass) return signal.aborted ? undefined : waitOn(waitForTurn(choice.provider));
  try {
    if (pass.delayMs > 0) await pause(pass.delayMs, signal);
    // Money can run out, and a 429 come in, while the call waits its turn.
    return (await obstacle()) ?? (await call());
  } finally {
    pass.giveBack();
  }
}

const isWaitForTurn = (entry: Entry): boolean =>
  entry.type === "wait.began" && entry.data.on.kind === "provider" && entry.data.on.gate !== undefined;
