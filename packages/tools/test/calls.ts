import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { invokeAction } from "@taskherd/engine/actions/invoke";
import { expect, onTestFinished } from "vitest";

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "taskherd-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function runOf({ userId = "ann", kind = "agent", spec = {} } = {}) {
  const task = { id: "task", userId, kind, spec, sessionId: null, skills: new Set() };
  return { taskId: task.id, userId, metadata: {}, secrets: {}, task, id: "", args: {}, memory: {} };
}

/** Calls one of `actions` (a list or a registry) as a task would, and gives what goes in the journal. */
export const caller =
  (actions) =>
  async (name, args, { userId = "ann", signal = new AbortController().signal, state, progress = () => {} } = {}) => {
    const action = Array.isArray(actions) ? actions.find((each) => each.name === name) : actions.action(name);
    const effect = { do: "action", key: "call", name, args, state };
    return (await invokeAction({ action, effect, earlier: [], run: runOf({ userId }), signal, progress })).data;
  };

export const refusal = (pattern) => ({ is_error: true, text: expect.stringMatching(pattern) });
