import { messageOf } from "@taskherd/engine/errors";
import { toJson } from "@taskherd/engine/storable";
import type { Core } from "../core.ts";
import { statement } from "../db/sql.ts";
import { type Parcel, RetryLater, Undeliverable } from "./channel.ts";

const FIRST_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS = 4 * 3_600_000;
const MAX_ERROR_LENGTH = 1000;

export const PARCEL_COLUMNS = "id, user_id, type, target, task_id, attempts, created_at, payload, progress";

/** How an attempt ended. With an error and no `retry_ms`, the row has failed for good. */
export interface Verdict {
  id: string;
  attempts: number;
  error?: string;
  retry_ms?: number;
}

export const backoffAfter = (attempts: number): number => FIRST_BACKOFF_MS * 2 ** (attempts - 1);

export function verdictOf({ id, attempts }: Parcel, error: unknown, maxBackoffMs = MAX_BACKOFF_MS): Verdict {
  const failed = { id, attempts, error: messageOf(error).slice(0, MAX_ERROR_LENGTH) };
  if (error instanceof Undeliverable) return failed;
  if (error instanceof RetryLater) return { ...failed, retry_ms: Math.min(error.afterMs, MAX_BACKOFF_MS) };
  return { ...failed, retry_ms: Math.min(backoffAfter(attempts), maxBackoffMs) };
}

// It does not say status = 'pending', which would tempt the planner to read that index, and so the whole backlog.
const RETRIES = "v.retry_ms is not null and coalesce(d.failing_since > taskherd_now() - interval '72 hours', true)";
const SETTLE = statement(
  "settle_deliveries",
  `update deliveries d set
    status = case when v.error is null then 'delivered' when ${RETRIES} then 'pending' else 'failed' end,
    next_attempt_at = case when ${RETRIES} then taskherd_now() + ceil(v.retry_ms) * interval '1 ms' end,
    failing_since = case when v.error is not null then coalesce(d.failing_since, taskherd_now()) end,
    payload = case when v.error is not null then d.payload end,
    attempts = v.attempts, last_error = v.error, lease = null
  from json_to_recordset($1) as v(id uuid, attempts int, error text, retry_ms float8)
  where d.id = v.id and d.id = any($2::uuid[]) and d.next_attempt_at is not null and d.attempts <= v.attempts`,
);

/** A verdict counts only if no later attempt has begun. A row that has been failing for three days is given up. */
export async function settle(core: Core, verdicts: readonly Verdict[]): Promise<void> {
  await core.run(SETTLE, [toJson(verdicts), verdicts.map(({ id }) => id)]);
}
