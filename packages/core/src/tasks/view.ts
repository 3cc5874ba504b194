import type { Task } from "@taskherd/contract/tasks";
import type { TaskSpec } from "@taskherd/engine/journal";
import type { TaskRow } from "../db/schema/tasks.ts";

/** The ids of the tasks whose journals this one continues. */
export const forerunnersOf = (spec: TaskSpec): string[] => (spec.internal?.forerunners as string[] | undefined) ?? [];

/** A task as the API shows it. Every field is spelt out, since an object of one shape is quick to build and to write. */
export function viewOf(row: TaskRow, spec: TaskSpec): Task {
  return {
    id: row.id,
    user_id: row.user_id,
    kind: row.kind,
    status: row.status,
    prompt: spec.prompt ?? null,
    name: spec.name ?? null,
    instructions: spec.instructions ?? null,
    metadata: spec.metadata ?? null,
    model: spec.model ?? row.model ?? null,
    fallback_models: spec.fallback_models ?? null,
    model_options: spec.model_options ?? null,
    tools: spec.tools ?? null,
    approve_tools: spec.approve_tools ?? null,
    context: spec.context ?? null,
    queue: row.queue,
    priority: row.priority,
    run_at: spec.run_at ?? null,
    concurrency: spec.concurrency ?? null,
    max_duration_seconds: spec.max_duration_seconds,
    max_steps: spec.max_steps,
    max_cost_usd: spec.max_cost_usd ?? null,
    max_total_tokens: spec.max_total_tokens ?? null,
    budget: spec.budget ?? null,
    pause_timeout_seconds: spec.pause_timeout_seconds ?? null,
    loop_detection: spec.loop_detection ?? null,
    output_schema: spec.output_schema ?? null,
    webhook_url: spec.webhook_url ?? null,
    workflow: spec.workflow ?? null,
    input: spec.input ?? null,
    result: row.result ?? null,
    output: row.output ?? null,
    error: row.error_code ? { code: row.error_code, message: row.error_message ?? "" } : null,
    pending: row.pending ?? null,
    waiting_on: row.waiting_on ?? null,
    trigger: row.trigger,
    parent_id: row.parent_id ?? null,
    forked_from: row.forked_from ?? null,
    attempt: forerunnersOf(spec).length + 1,
    cronjob_id: row.cronjob_id ?? null,
    session_id: row.session_id ?? null,
    worker_id: row.worker_id ?? null,
    steps: row.steps,
    running_ms: row.running_ms,
    usage: {
      input_tokens: row.input_tokens,
      cached_tokens: row.cached_tokens,
      output_tokens: row.output_tokens,
      cost_usd: row.cost_usd,
    },
    created_at: row.created_at,
    updated_at: row.updated_at,
    started_at: row.started_at ?? null,
    finished_at: row.finished_at ?? null,
  };
}
