import { nonBlank, shortText } from "@taskherd/contract/fields";
import { hasEnded, type Task, taskStatus, taskTrigger } from "@taskherd/contract/tasks";
import type { Core } from "@taskherd/core/core";
import { asId } from "@taskherd/core/db/sql";
import { modelFor, referenceTo } from "@taskherd/core/providers/choose";
import { createChild } from "@taskherd/core/tasks/children";
import { resumeTask } from "@taskherd/core/tasks/control";
import { listTasks } from "@taskherd/core/tasks/list";
import { readTasks } from "@taskherd/core/tasks/read";
import { forerunnersOf } from "@taskherd/core/tasks/view";
import { type Action, action } from "@taskherd/engine/actions/action";
import { failure, reply, suspend } from "@taskherd/engine/actions/results";
import { chooseModel } from "@taskherd/models/providers";
import { z } from "zod";
import { howMany } from "./common.ts";
import { rowsAction } from "./rows.ts";

/** The reference for an agent's choice of provider and model, or undefined if it made none. */
export const chosenModel = (core: Core, wish: { provider?: string; model?: string }): string | undefined =>
  wish.provider?.trim() || wish.model?.trim() ? referenceTo(chooseModel(core.config.providers, wish)) : undefined;

const createTask = rowsAction({
  name: "create_task",
  description: "Start a background task and return at once. It sees only its prompt, so put in all that it needs.",
  schema: z.object({
    prompt: nonBlank,
    name: shortText.describe("A short title"),
    provider: z.string().optional(),
    model: z.string().optional(),
    max_duration_minutes: z.number().optional(),
  }),
  async handler(tx, { prompt, name, max_duration_minutes: wanted = 0, ...wish }, { task }) {
    const ceiling = tx.config.settings.tasks.maxDurationMinutes;
    const minutes = wanted > 0 ? Math.min(wanted, ceiling) : ceiling;
    const model = chosenModel(tx, wish);
    const provider = modelFor(tx, model).provider.id;
    const { id } = await createChild(tx, task, { prompt, name, model, max_duration_seconds: minutes * 60 });
    return reply(`Started the task "${name}" with the id ${id}.`, {
      taskId: id,
      name,
      provider,
      maxDurationMinutes: minutes,
    });
  },
});

const resumeTaskTool = rowsAction({
  name: "resume_task",
  description: "Pass an answer to a task that is paused at a question. It cannot approve anything.",
  schema: z.object({ task_id: z.string(), message: nonBlank }),
  async handler(tx, { task_id, message }, { userId }) {
    const { id, name = null, status } = await resumeTask(tx, { id: userId }, task_id.trim(), { message });
    return reply(`The task ${id} has its answer and goes on.`, { taskId: id, name, status });
  },
});

const listTasksTool = (core: Core): Action =>
  action({
    name: "list_tasks",
    description: "List the user's tasks, newest first.",
    schema: z.object({
      status: taskStatus.optional(),
      trigger_type: taskTrigger.optional(),
      limit: howMany(20, 50),
    }),
    idempotent: true,
    async handler({ status, trigger_type: trigger, limit }, { userId }) {
      const { data } = await listTasks(core, { id: userId }, { status: status && [status], trigger, limit });
      return reply(data.map(lineOf).join("\n") || "No tasks.", { count: data.length });
    },
  });

function lineOf({ status, name, id, trigger, running_ms, usage, created_at, pending }: Task): string {
  const cost = usage.cost_usd === null ? "cost unknown" : `$${usage.cost_usd.toFixed(4)}`;
  const facts = [
    `by ${trigger}`,
    `${Math.round(running_ms / 1000)} s`,
    `${usage.input_tokens + usage.output_tokens} tokens`,
    cost,
    `created ${created_at}`,
  ];
  const asks = pending?.question ? ` It asks: ${JSON.stringify(pending.question.slice(0, 500))}` : "";
  return `[${status}] ${JSON.stringify(name ?? "unnamed")} (${id}): ${facts.join(", ")}.${asks}`;
}

const waitForTasks = rowsAction({
  name: "wait_for_tasks",
  description: "Wait until tasks that you created have ended, and get their results. Waiting costs nothing.",
  schema: z.object({ task_ids: z.array(z.string()).min(1).max(1000) }),
  offeredIn: "tasks",
  async handler(tx, { task_ids }, { taskId, task: { spec } }) {
    const ids = task_ids.map((id) => asId(id.trim()));
    // A fork hears nothing from the children of its forerunners, so it gets only those that have ended.
    const isOwn = ({ parent_id, status }: Task): boolean =>
      parent_id === taskId || (hasEnded(status) && forerunnersOf(spec).includes(parent_id ?? ""));
    const own = new Map((await readTasks(tx, ids)).filter(isOwn).map((task) => [task.id, task]));
    const stranger = ids.findIndex((id) => !own.has(id));
    if (stranger >= 0) return failure(`"${task_ids[stranger]}" is not a task that this task created.`);
    const children = [...new Set(ids)].map((id) => own.get(id) as Task);
    const live = children.filter(({ status }) => !hasEnded(status));
    if (live.length > 0) return suspend({ kind: "children", ids: live.map(({ id }) => id) });
    return reply(children.map(reportOf).join("\n\n"), {
      tasks: children.map(({ id, status }) => ({ taskId: id, status })),
    });
  },
});

function reportOf({ id, name, status, result, output, error }: Task): string {
  const body = [error?.message, result, output === null ? null : JSON.stringify(output)].filter(Boolean);
  return [`[${status}] ${JSON.stringify(name ?? "unnamed")} (${id})`, ...new Set(body)].join("\n");
}

export const taskTools = (core: Core): Action[] => [createTask, resumeTaskTool, listTasksTool(core), waitForTasks];
