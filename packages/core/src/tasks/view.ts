import type { Task } from "@taskherd/contract/tasks";
import type { TaskSpec } from "@taskherd/engine/journal";
import type { TaskRow } from "../db/schema/tasks.ts";

/** A task as the API shows it. */
export function viewOf(row: TaskRow, { internal: _, ...spec }: TaskSpec): Task {
  return {
    id: row.id,
    user_id: row.user_id,
    kind: row.kind,
    status: row.status,
    ...spec,
    model: spec.model ?? row.model ?? undefined,
    queue: row.queue,
    priority: row.priority,
    result: row.result ?? null,
    output: row.output ?? null,
    error: row.error_code ? { code: row.error_code, message: row.error_message ?? "" } : null,
    pending: row.pending ?? null,
    waiting_on: row.waiting_on ?? null,
    trigger: row.trigger,
    parent_id: row.parent_id ?? null,
    forked_from: row.forked_from ?? null,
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
