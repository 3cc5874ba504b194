import type { JsonObject } from "@taskherd/contract/json";
import { type Task, taskInput } from "@taskherd/contract/tasks";
import { createChild } from "@taskherd/core/tasks/children";
import { readTasks } from "@taskherd/core/tasks/read";
import { suspend } from "@taskherd/engine/actions/results";
import { AGENT_RUN } from "@taskherd/engine/workflow/definition";
import { rowsAction } from "../rows.ts";

function reportOf(id: string, child: Task | undefined): JsonObject {
  const success = child?.status === "completed";
  const error = success ? null : (child?.error?.message ?? `The task was ${child?.status ?? "deleted"}.`);
  return { success, result: child?.result ?? null, output: child?.output ?? null, error, task_id: id };
}

/** The child is stored with the wait for it, so no crash can make a second one. */
export const agentRun = rowsAction({
  name: AGENT_RUN,
  description: "Run a child task to its end. Gives {success, result, output, error, task_id}.",
  schema: taskInput,
  offeredIn: "workflows",
  async handler(tx, input, { task, resumed, call }) {
    if (resumed) return reportOf(call.id, (await readTasks(tx, [call.id]))[0]);
    const { model, fallback_models } = task.spec;
    const { id } = await createChild(tx, task, {
      ...(model && { model }),
      ...(fallback_models && { fallback_models }),
      ...input,
    });
    return suspend({ kind: "children", ids: [id] });
  },
});
