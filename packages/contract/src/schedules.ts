/**
 * POST   /v1/cronjobs            cronjobInput → 201 cronjob
 * GET    /v1/cronjobs            cronjobListQuery → page of cronjob
 * GET    /v1/cronjobs/:id        → cronjob
 * PATCH  /v1/cronjobs/:id        cronjobPatch → cronjob
 * DELETE /v1/cronjobs/:id        → 204
 * POST   /v1/cronjobs/preview    previewInput → preview
 * POST   /v1/cronjobs/:id/run    → 201 cronjobRun
 * GET    /v1/cronjobs/:id/runs   → page of cronjobRun
 * POST   /v1/reminders           reminderInput → 201 reminder
 * GET    /v1/reminders           reminderListQuery → page of reminder
 * GET    /v1/reminders/:id       → reminder
 * PATCH  /v1/reminders/:id       reminderPatch → reminder
 * DELETE /v1/reminders/:id       cancels it → 204
 */
import { z } from "zod";
import { httpUrl, pageQuery, timestamp } from "./common.ts";
import { flag, nonBlank, shortText } from "./fields.ts";
import { isTimeZone } from "./settings.ts";
import { taskInput } from "./tasks.ts";
import { givenTime } from "./times.ts";

const timezone = z.string().refine(isTimeZone, "expected an IANA time zone such as Europe/Berlin");
const schedule = z.string().min(1).max(500).describe("Minute, hour, day of month, month, weekday");
const actionType = z.enum(["task", "injection"]).describe("An injection delivers the prompt word for word");
const overlap = z.enum(["skip", "queue", "allow"]).describe("What a slot does while the last run is under way");

/** Null clears a field. */
export const cronjobPatch = z
  .strictObject({
    name: shortText,
    schedule,
    prompt: nonBlank.describe("Required, unless task.workflow is given"),
    timezone: timezone.nullable(),
    action_type: actionType,
    enabled: z.boolean(),
    attached_skills: z.array(shortText).max(100),
    overlap,
    catch_up_seconds: z.int().min(0).nullable().describe("A missed slot older than this does not run"),
    webhook_url: httpUrl.nullable(),
    task: taskInput.omit({ prompt: true, run_at: true }),
  })
  .partial();
export type CronjobPatch = z.infer<typeof cronjobPatch>;
export const cronjobInput = cronjobPatch.required({ name: true, schedule: true });
export type CronjobInput = z.infer<typeof cronjobInput>;

export const cronjob = z.object({
  id: z.string(),
  user_id: z.string(),
  name: z.string(),
  schedule: z.string(),
  description: z.string().describe("The schedule in words"),
  prompt: z.string().nullable(),
  timezone: z.string().nullable().describe("Null follows the timezone setting"),
  action_type: actionType,
  enabled: z.boolean(),
  attached_skills: z.array(z.string()),
  overlap,
  catch_up_seconds: z.int().nullable(),
  webhook_url: z.string().nullable(),
  task: taskInput,
  next_run_at: timestamp.nullable(),
  last_run_at: timestamp.nullable(),
  last_run_task_id: z.string().nullable(),
  last_run_status: z.string().nullable().describe("The status of the last run's task, else that run's outcome"),
  created_at: timestamp,
});
export type Cronjob = z.infer<typeof cronjob>;
export const cronjobListQuery = pageQuery.extend({ enabled: flag.optional() });
export type CronjobListQuery = z.infer<typeof cronjobListQuery>;

export const cronjobRun = z.object({
  slot: timestamp,
  outcome: z.enum(["started", "delivered", "skipped", "missed"]),
  task_id: z.string().nullable(),
});
export type CronjobRun = z.infer<typeof cronjobRun>;

export const previewInput = z.strictObject({
  schedule,
  timezone: timezone.optional(),
  after: givenTime.optional(),
  count: z.int().min(1).max(100).optional().describe("Default: 5"),
});
export type PreviewInput = z.infer<typeof previewInput>;
export const preview = z.object({ description: z.string(), runs: z.array(timestamp), timezone: z.string() });
export type Preview = z.infer<typeof preview>;

export const reminderPatch = z
  .strictObject({
    message: nonBlank,
    name: shortText,
    timezone,
    webhook_url: httpUrl.nullable(),
    at: z.string().max(100).describe("ISO 8601; with no offset it is read in the time zone"),
    in_seconds: z.number().positive(),
    schedule: schedule.describe("A cron expression, of which only the next match counts"),
  })
  .partial();
export type ReminderPatch = z.infer<typeof reminderPatch>;
/** Needs exactly one of `at`, `in_seconds` and `schedule`. */
export const reminderInput = reminderPatch.required({ message: true });
export type ReminderInput = z.infer<typeof reminderInput>;

const reminderStatus = z.enum(["pending", "delivered", "cancelled"]);
export const reminder = z.object({
  id: z.string(),
  user_id: z.string(),
  name: z.string().nullable(),
  message: z.string(),
  at: timestamp,
  timezone: z.string().nullable(),
  webhook_url: z.string().nullable(),
  status: reminderStatus,
  delivered_at: timestamp.nullable(),
  created_at: timestamp,
});
export type Reminder = z.infer<typeof reminder>;
export const reminderListQuery = pageQuery.extend({ status: reminderStatus.optional() });
export type ReminderListQuery = z.infer<typeof reminderListQuery>;
