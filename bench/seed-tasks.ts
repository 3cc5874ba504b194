import type { Stack } from "../test/harness/stack.ts";

const START = Date.parse("2025-01-01T00:00:00Z");
const ID_PREFIX = "00000000-0000-7000-8000-";
const idOf = (n: string) => `('${ID_PREFIX}' || lpad(to_hex(${n}), 12, '0'))::uuid`;

/**
 * Stores `each` finished tasks of the admin's, a second apart, and then `each` queued ones in batches, all without journals.
 * They come in runs of 50,000, with a sprinkling of workflows, subtasks, cronjob runs, failures and retries.
 */
export async function seedTasks(stack: Stack, each: number) {
  const [{ id: userId }] = await stack.sql("select id from users where role = 'admin'");
  await stack.sql(
    `with seeds as materialized (
      select n, ${idOf("n")} as id, n <= $2::int as ended,
        $3::timestamptz + case when n > $2 then (n + 999) / 1000 * 1000 else n end * interval '1 s' as at,
        case when n > $2 then 'queued' when n % 50 = 1 then 'failed' when n % 500 = 2 then 'cancelled' else 'completed' end as status,
        format('Review the %s of customer %s', (array['invoice', 'contract', 'complaint'])[n % 3 + 1], n) as prompt,
        jsonb_build_object('team', 'team' || n % 20, 'run', 'run' || n * 20::bigint / $2, 'record', n) as metadata
      from generate_series(1, 2 * $2) as n
    ), specs as (
      insert into task_specs (id, user_id, spec, metadata, words)
      select id, $1, json_build_object('prompt', prompt, 'metadata', metadata, 'max_steps', 500, 'max_duration_seconds', 3600),
        metadata, lower(prompt)::tsvector from seeds
    ), labels as (
      insert into task_labels select taskherd_label(key, value), at, id, $1 from seeds, jsonb_each_text(metadata)
    )
    insert into tasks (id, user_id, kind, trigger, queue, priority, depth, parent_id, forked_from, cronjob_id, metadata_hash,
      notifies, retried, status, turn, model, cost_usd, result, error_code, created_at, updated_at, started_at, finished_at)
    select id, $1, case when ended and n % 100 = 3 then 'workflow' else 'agent' end,
      case when ended and n % 100 = 4 then 'agent' when ended and n % 100 = 5 then 'cronjob' else 'user' end,
      case when ended and n % 100 = 6 then 'reports' else 'default' end, 0, 0,
      case when ended and n % 100 = 4 then ${idOf("n / 10000 * 10000 + 3")} end,
      case when ended and n % 500 = 7 then ${idOf("n - 6")} end,
      case when ended and n % 100 = 5 then ${idOf("n / 100 % 10")} end,
      ${idOf("0")}, false, n % 500 = 1 and n + 6 <= $2, status, n,
      case when ended and n % 1000 = 8 then 'openai:large' when ended then 'openai:small' end,
      case when ended then 0.001 else 0 end, case when status = 'completed' then 'Done.' end,
      case when status = 'failed' then (array['provider_error', 'max_steps'])[n / 50 % 2 + 1] end,
      at, at, case when ended then at end, case when ended then at end
    from seeds`,
    [userId, each, new Date(START)],
  );
  await stack.sql("vacuum analyze");
  const third = `${ID_PREFIX}000000000003`;
  /** When this share of all the tasks had been created. */
  const timeOf = (share: number) => new Date(START + 2000 * each * share).toISOString();
  return { parentId: third, cronjobId: third, timeOf };
}
