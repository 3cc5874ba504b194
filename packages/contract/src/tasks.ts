import { z } from "zod";
import { httpUrl, pageQuery, timestamp } from "./common.ts";
import { json, jsonObject } from "./json.ts";
import { LIMITS } from "./limits.ts";
import { givenDayOrTime, givenTime } from "./times.ts";

export const taskStatus = z.enum(["queued", "running", "paused", "waiting", "completed", "failed", "cancelled"]);
export type TaskStatus = z.infer<typeof taskStatus>;
export const ENDED_STATUSES = ["completed", "failed", "cancelled"] as const;
export const hasEnded = (status: TaskStatus): boolean => (ENDED_STATUSES as readonly string[]).includes(status);

export const taskKind = z.enum(["agent", "workflow", "chat", "extraction"]);
export type TaskKind = z.infer<typeof taskKind>;
export const taskTrigger = z.enum(["user", "agent", "cronjob"]);
export type TaskTrigger = z.infer<typeof taskTrigger>;

export const taskErrorCode = z.enum([
  "loop_detected",
  "max_duration",
  "max_steps",
  "budget_exceeded",
  "provider_error",
  "context_overflow",
  "invalid_output",
  "agent_failed",
  "workflow_error",
  "worker_lost",
]);
export const taskError = z.object({ code: taskErrorCode, message: z.string() });
export type TaskError = z.infer<typeof taskError>;

export const queueName = z.string().regex(/^[A-Za-z0-9][\w.-]{0,63}$/, "use 1 to 64 letters, digits, '_', '.' or '-'");
const text = z.string().regex(/\S/, "must not be blank");
const key = z.string().min(1).max(200);
const YEAR_SECONDS = 366 * 86_400;

export const modelOptions = z.strictObject({
  temperature: z.number().min(0).max(2).optional(),
  top_p: z.number().min(0).max(1).optional(),
  max_tokens: z.int().min(1).optional().describe("The reply's token limit"),
  reasoning_effort: z.enum(["none", "minimal", "low", "medium", "high", "xhigh"]).optional(),
  stop: z.array(z.string()).max(16).optional(),
  seed: z.int().optional(),
  extra_body: jsonObject.optional().describe("Further fields for the provider's request body"),
});
export type ModelOptions = z.infer<typeof modelOptions>;

/** Every field that describes a task. One of `prompt` and `workflow` is required. */
export const taskInput = z
  .strictObject({
    prompt: text,
    name: key,
    instructions: z.string().describe("Joins the system prompt"),
    metadata: jsonObject,
    model: key.describe("provider:model"),
    fallback_models: z.array(key).max(10),
    model_options: modelOptions,
    tools: z.array(key).max(1000).describe("Exactly the tools offered"),
    approve_tools: z.array(key).max(1000),
    context: z.strictObject({ type: key, args: jsonObject.optional() }),
    queue: queueName,
    priority: z.int().min(-100).max(100),
    run_at: givenTime,
    concurrency: z.strictObject({ key, limit: z.int().min(1).max(1_000_000) }),
    max_duration_seconds: z.number().positive().max(YEAR_SECONDS),
    max_steps: z.int().min(1).max(1_000_000),
    max_cost_usd: z.number().positive(),
    max_total_tokens: z.int().min(1),
    budget: z.strictObject({ key, max_cost_usd: z.number().positive() }),
    pause_timeout_seconds: z.number().positive().max(YEAR_SECONDS),
    loop_detection: z.boolean(),
    output_schema: jsonObject,
    webhook_url: httpUrl,
    workflow: text.describe("YAML text"),
    input: jsonObject,
  })
  .partial();
export type TaskInput = z.infer<typeof taskInput>;

export const idempotencyKey = z.string().min(1).max(255);
export const taskBatchInput = z.strictObject({
  tasks: z
    .array(taskInput.extend({ idempotency_key: idempotencyKey.optional() }))
    .min(1)
    .describe(`At most ${LIMITS.batchItems}`),
});
export type TaskBatchInput = z.infer<typeof taskBatchInput>;

export const pending = z.object({
  id: z.string(),
  kind: z.enum(["question", "approval", "interrupt"]),
  question: z.string().optional(),
  tool: z.string().optional(),
  arguments: json.optional(),
  admin_only: z.boolean().optional(),
  expires_at: timestamp.optional(),
});
export type Pending = z.infer<typeof pending>;

export const waitingOn = z.object({
  kind: z.enum(["time", "children", "concurrency", "provider", "budget"]),
  until: timestamp.optional(),
  detail: z.string(),
});
export type WaitingOn = z.infer<typeof waitingOn>;

export const usage = z.object({
  input_tokens: z.number().describe("Cached ones included"),
  cached_tokens: z.number(),
  output_tokens: z.number(),
  cost_usd: z.number().nullable().describe("Null if the price is unknown"),
});
export type Usage = z.infer<typeof usage>;

type InputShape = typeof taskInput.shape;
const nullUnlessGiven = Object.fromEntries(
  Object.entries(taskInput.shape).map(([name, field]) => [name, field.unwrap().nullable()]),
) as { [Name in keyof InputShape]: z.ZodNullable<ReturnType<InputShape[Name]["unwrap"]>> };

export const task = z.object({
  ...nullUnlessGiven,
  id: z.string(),
  user_id: z.string(),
  kind: taskKind,
  status: taskStatus,
  queue: z.string(),
  priority: z.int(),
  max_steps: z.int(),
  max_duration_seconds: z.number(),
  result: z.string().nullable(),
  output: json,
  error: taskError.nullable(),
  pending: pending.nullable(),
  waiting_on: waitingOn.nullable(),
  trigger: taskTrigger,
  parent_id: z.string().nullable(),
  forked_from: z.string().nullable(),
  attempt: z.int().describe("1, and one more with each fork"),
  cronjob_id: z.string().nullable(),
  session_id: z.string().nullable(),
  worker_id: z.string().nullable(),
  steps: z.int(),
  running_ms: z.number(),
  usage,
  created_at: timestamp,
  updated_at: timestamp.describe("When the status last changed"),
  started_at: timestamp.nullable(),
  finished_at: timestamp.nullable(),
});
export type Task = z.infer<typeof task>;

/** `a,b` and a repeated parameter both give a list. */
const anyOf = <T extends z.ZodType>(item: T) =>
  z.preprocess((value) => (typeof value === "string" ? value.split(",") : value), z.array(item).min(1));

export const taskFilter = z
  .strictObject({
    ids: anyOf(z.string()),
    status: anyOf(taskStatus),
    kind: anyOf(taskKind).describe("Default: agent and workflow"),
    queue: z.string(),
    trigger: taskTrigger,
    model: z.string(),
    parent_id: z.string(),
    cronjob_id: z.string(),
    session_id: z.string(),
    error_code: taskErrorCode,
    retried: z.union([z.boolean(), z.stringbool()]).describe("Whether the task was ever forked"),
    q: z.string().max(500).describe("Words of the name or the prompt"),
    created_after: givenDayOrTime,
    created_before: givenDayOrTime,
    metadata: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).describe("As metadata.<key>=value"),
  })
  .partial();
export type TaskFilter = z.infer<typeof taskFilter>;
export const taskListQuery = pageQuery.extend({ ...taskFilter.shape, order: z.enum(["newest", "oldest"]).optional() });
export type TaskListQuery = z.infer<typeof taskListQuery>;

export const resumeInput = z
  .strictObject({
    message: z.string(),
    approve: z.boolean(),
    arguments: jsonObject,
    state: jsonObject,
    action: z.enum(["retry", "skip"]).describe("For a workflow node whose outcome is unknown"),
    actor: key,
    pending_id: z.string(),
  })
  .partial();
export type ResumeInput = z.infer<typeof resumeInput>;

export const steerInput = z.strictObject({ message: text });

export const taskEvent = z.object({
  seq: z.int().describe("Absent on live-only events").optional(),
  type: z.string(),
  at: timestamp,
  data: jsonObject,
});
export type TaskEvent = z.infer<typeof taskEvent>;
