import { nonBlank, shortText } from "@taskherd/contract/fields";
import type { JsonObject } from "@taskherd/contract/json";
import { type Cronjob, cronjobInput } from "@taskherd/contract/schedules";
import type { Core } from "@taskherd/core/core";
import { createCronjob, editCronjob, getCronjob, listCronjobs, removeCronjob } from "@taskherd/core/schedules/cronjobs";
import { inSlices } from "@taskherd/core/schedules/in-slices";
import { createReminder } from "@taskherd/core/schedules/reminders";
import { nextSlots } from "@taskherd/core/schedules/slots";
import { localTime } from "@taskherd/core/schedules/times";
import { guardsOf, inheritedBy } from "@taskherd/core/tasks/children";
import { getRow } from "@taskherd/core/tasks/read";
import { type Action, action } from "@taskherd/engine/actions/action";
import { failure, reply } from "@taskherd/engine/actions/results";
import { z } from "zod";
import { howMany } from "./common.ts";
import { rowsAction } from "./rows.ts";
import { chosenModel } from "./tasks.ts";

const MAX_LISTED = 200;

const id = z.string().trim();
const fields = z.object({
  name: shortText,
  prompt: nonBlank.describe("The task's whole brief, or an injection's exact message"),
  schedule: cronjobInput.shape.schedule.describe('Cron, in the user\'s time zone: "minute hour day month weekday"'),
  action_type: cronjobInput.shape.action_type,
  provider: z.string().optional(),
  model: z.string().optional(),
  attached_skills: cronjobInput.shape.attached_skills,
});

const zoneOf = (core: Core, job: Cronjob): string => job.timezone ?? core.config.settings.timezone;

const detailsOf = (job: Cronjob): JsonObject => ({
  cronjobId: job.id,
  name: job.name,
  schedule: job.schedule,
  humanSchedule: job.description,
  actionType: job.action_type,
  provider: job.task.model?.split(":")[0] ?? null,
  attachedSkills: job.attached_skills,
});

function summaryOf(core: Core, job: Cronjob, nextRuns = 1): string {
  const zone = zoneOf(core, job);
  const next = job.next_run_at ? [Date.parse(job.next_run_at)] : [];
  if (next[0]) next.push(...nextSlots(job.schedule, zone, next[0], nextRuns - 1));
  return [
    `[${job.enabled ? "on" : "off"}] ${JSON.stringify(job.name)} (${job.id})`,
    `Schedule: ${job.description} (${job.schedule})`,
    `Action: ${job.action_type}, model: ${job.task.model ?? "default"}, skills: ${job.attached_skills.join(", ") || "none"}`,
    `Last run: ${job.last_run_at ? `${localTime(job.last_run_at, zone)}, ${job.last_run_status}` : "never"}`,
    ...(next.length > 0 ? [`Next: ${next.map((time) => localTime(time, zone)).join(", ")}`] : []),
  ].join("\n  ");
}

const createCronjobTool = rowsAction({
  name: "create_cronjob",
  description:
    "Schedule recurring work. Each run starts a background task from the prompt, or with action_type injection sends the prompt to the user word for word.",
  schema: fields,
  offeredIn: "chat",
  async handler(tx, { provider, model, ...input }, { userId, taskId }) {
    // A cronjob is no way around the approvals, budget and tools of the task that makes it.
    const creator = await getRow(tx, { id: userId }, taskId);
    const task = { ...inheritedBy(creator), ...guardsOf(creator, {}), model: chosenModel(tx, { provider, model }) };
    const job = await createCronjob(tx, { id: userId }, { ...input, task });
    return reply(`Created the cronjob.\n${summaryOf(tx, job)}`, detailsOf(job));
  },
});

const editCronjobTool = rowsAction({
  name: "edit_cronjob",
  description: "Change a cronjob, or switch it on or off. What you leave out stays as it is.",
  schema: fields.partial().extend({ id, enabled: z.boolean().optional() }),
  offeredIn: "chat",
  async handler(tx, { id, provider, model, ...patch }, { userId, taskId }) {
    const owner = { id: userId };
    const { task: stored } = await getCronjob(tx, owner, id);
    const chosen = chosenModel(tx, { provider, model });
    const guards = patch.prompt || patch.action_type ? guardsOf(await getRow(tx, owner, taskId), stored) : undefined;
    const task = chosen || guards ? { ...stored, ...guards, model: chosen ?? stored.model } : undefined;
    const job = await editCronjob(tx, owner, id, { ...patch, task });
    return reply(`Changed the cronjob.\n${summaryOf(tx, job)}`, { ...detailsOf(job), enabled: job.enabled });
  },
});

const removeCronjobTool = rowsAction({
  name: "remove_cronjob",
  description: "Delete a cronjob for good. To stop it for a while, switch it off with edit_cronjob.",
  schema: z.object({ id }),
  offeredIn: "chat",
  async handler(tx, args, { userId }) {
    const { id, name } = await removeCronjob(tx, { id: userId }, args.id);
    return reply(`Deleted the cronjob ${JSON.stringify(name)}.`, { cronjobId: id, name, deleted: true });
  },
});

const listCronjobsTool = (core: Core): Action =>
  action({
    name: "list_cronjobs",
    description: "List the user's cronjobs with their last and next runs. get_cronjob shows a prompt.",
    schema: z.object({ enabled_only: z.boolean().default(false), next_runs: howMany(3, 10) }),
    offeredIn: "chat",
    idempotent: true,
    async handler({ enabled_only, next_runs }, { userId }) {
      const query = { enabled: enabled_only || undefined, limit: MAX_LISTED };
      const { data, next_cursor } = await listCronjobs(core, { id: userId }, query);
      const entries: string[] = [];
      for await (const job of inSlices(data)) entries.push(summaryOf(core, job, next_runs));
      if (next_cursor) entries.push(`These are only the newest ${MAX_LISTED}.`);
      return reply(entries.join("\n") || "No cronjobs.", { count: data.length });
    },
  });

const getCronjobTool = (core: Core): Action =>
  action({
    name: "get_cronjob",
    description: "Show one cronjob's whole configuration, with its prompt.",
    schema: z.object({ id }),
    offeredIn: "chat",
    idempotent: true,
    async handler({ id }, { userId }) {
      const cronjob = await getCronjob(core, { id: userId }, id);
      const { prompt, overlap, catch_up_seconds, webhook_url, task } = cronjob;
      const options = JSON.stringify({ overlap, catch_up_seconds, webhook_url, task });
      const text = `${summaryOf(core, cronjob)}\n  Options: ${options}${prompt ? `\n\nPrompt:\n${prompt}` : ""}`;
      return reply(text, { cronjob } as JsonObject);
    },
  });

const createReminderTool = rowsAction({
  name: "create_reminder",
  description:
    "Send the user a fixed message once, at a later time. For anything that recurs, or that must be looked up or done at that time, use create_cronjob.",
  schema: z.object({
    name: shortText,
    message: nonBlank.describe("Sent word for word"),
    at: z.string().max(100).optional().describe("ISO 8601; with no offset, the user's local time"),
    schedule: z.string().max(500).optional().describe("Instead of at: cron, of which only the next match counts"),
  }),
  offeredIn: "chat",
  async handler(tx, input, { userId }) {
    // Models often fill an unused field with an empty string.
    const when = { at: input.at || undefined, schedule: input.schedule || undefined };
    if (!when.at === !when.schedule) return failure("Give either at or schedule.");
    const { id, name, message, at } = await createReminder(tx, { id: userId }, { ...input, ...when });
    const due = localTime(at, tx.config.settings.timezone);
    return reply(`The reminder ${JSON.stringify(name)} is set for ${due}.`, { reminderId: id, name, message, at });
  },
});

export const scheduleTools = (core: Core): Action[] => [
  createCronjobTool,
  editCronjobTool,
  removeCronjobTool,
  listCronjobsTool(core),
  getCronjobTool(core),
  createReminderTool,
];
