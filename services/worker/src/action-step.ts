import type { Json } from "@taskherd/contract/json";
import { hasSkills, skillVariables } from "@taskherd/core/skills/run";
import { throughOutages } from "@taskherd/core/tasks/commit";
import type { RunContext } from "@taskherd/engine/actions/action";
import { prepareCall, type ReadyCall, runCall } from "@taskherd/engine/actions/invoke";
import type { Entry, EntryOf } from "@taskherd/engine/journal";
import type { ActionEffect } from "@taskherd/engine/program";
import { lendTransaction } from "@taskherd/tools/rows";
import type { Claim } from "./claim.ts";
import { maskSecrets, seal } from "./seal.ts";

const SHOWN_ARGUMENT_CHARACTERS = 3000;

export async function actionStep(
  claim: Claim,
  effect: ActionEffect,
  earlier: readonly Entry[],
  run: RunContext,
): Promise<Entry | undefined> {
  const { key, name, args, room } = effect;
  const { signal } = claim;
  const progress = (data: Json): void => claim.showLive("tool.progress", { key, data });
  const call = await prepareCall({ action: claim.toolset().find(name), effect, earlier, run, signal, progress });
  if (call.type !== "ready") return call;
  const variables = hasSkills(run.task) && (await throughOutages(() => skillVariables(claim.core, run), signal));
  if (!(await claim.mayStart(signal))) return undefined;

  if (claim.core.hints.isHeard(claim.task.id)) {
    const fits = typeof args !== "function" && JSON.stringify(args).length <= SHOWN_ARGUMENT_CHARACTERS;
    claim.showLive("tool.started", { key, name: call.action.name, arguments: fits ? args : {} });
  }
  if (call.action.builtin === "rows") return runInTransaction(claim, call);
  const result = await runCall(call);
  // A command can leave a skill's variable in a file, so every result of the run is masked.
  const entry = variables ? seal(result, variables) : result;
  const overflows = room !== undefined && entry.type === "tool.finished" && entry.data.text.length > room;
  return overflows ? moveToFile(claim, entry, room) : entry;
}

/** Thrown to undo whatever a failed call wrote. */
class Undone extends Error {
  constructor(readonly entry: Entry) {
    super();
  }
}

async function runInTransaction(claim: Claim, call: ReadyCall): Promise<Entry> {
  try {
    return await claim.commitWith(async (tx) => {
      const entry = await lendTransaction(call.ctx, tx, () => runCall(call));
      if (entry.type === "tool.finished" && entry.data.is_error) throw new Undone(entry);
      return entry;
    });
  } catch (error) {
    if (error instanceof Undone) return error.entry;
    throw error;
  }
}

/** A result that would crowd the model's context goes to the workspace, where the model can page through it. */
async function moveToFile(
  { core, task, run }: Claim,
  { type, data }: EntryOf<"tool.finished">,
  room: number,
): Promise<Entry> {
  const whole = maskSecrets(data.text, run.secrets);
  const path = `tool-results/${task.id}/${data.key.replaceAll("/", "-")}.txt`;
  const kept = data.name !== "read_file" && (await core.workspaces.write(task.user_id, path, whole).catch(() => false));
  const where = kept ? `All of it is in ${path}. ` : "";
  const advice =
    kept || data.name === "read_file"
      ? `Use read_file with an offset, and a limit under ${Math.floor(room * 0.9)}.`
      : "";
  const text = `${whole.slice(0, room)}\n[Cut to fit: these are the first ${room} of ${whole.length} characters. ${where}${advice}]`;
  return { type, data: { ...data, text } };
}
