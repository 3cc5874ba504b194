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

/** Calls one of `actions` as a task would, and gives what goes in the journal. */
export const caller =
  (actions) =>
  async (name, args, { userId = "ann", signal = new AbortController().signal } = {}) => {
    const task = { id: "task", userId, kind: "agent", spec: {}, sessionId: null, skills: new Set() };
    const run = { taskId: task.id, userId, metadata: {}, secrets: {}, task, id: "", args: {}, memory: {} };
    const action = actions.find((candidate) => candidate.name === name);
    const effect = { do: "action", key: "call", name, args };
    return (await invokeAction({ action, effect, earlier: [], run, signal, progress() {} })).data;
  };

export const refusal = (pattern) => ({ is_error: true, text: expect.stringMatching(pattern) });
