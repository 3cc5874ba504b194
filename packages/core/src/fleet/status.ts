import type { Health, Queue, Worker } from "@taskherd/contract/fleet";
import { sql } from "kysely";
import type { Core } from "../core.ts";
import { fromNow } from "../db/sql.ts";
import { defaultModel } from "../providers/choose.ts";
import { workersSetup } from "../providers/workers.ts";
import { DEFAULT_QUEUE } from "../tasks/draft.ts";
import { COUNTS_BY_QUEUE } from "../tasks/tallies.ts";

const SHOWN_TASKS = 20;
const LOST_SHOWN_MS = 3_600_000;
/** With no other worker left, nobody marks a silent one as lost. */
const IS_LIVE = sql<boolean>`state in ('live', 'draining') and beat_at > taskherd_now() - greatest(lease_ms, 15000) * interval '1 ms'`;

export function listWorkers({ db }: Core): Promise<Worker[]> {
  const held = sql`from tasks where worker_id = workers.id and status = 'running'`;
  return db
    .selectFrom("workers")
    .select(["id", "host", "version", "queues", "slots", "created_at as started_at", "beat_at as last_heartbeat_at"])
    .select(sql<Worker["status"]>`case when ${IS_LIVE} then state else 'lost' end`.as("status"))
    .select(sql<number>`(select count(*) ${held})`.as("busy"))
    .select(sql<string[]>`array(select id::text ${held} limit ${SHOWN_TASKS})`.as("task_ids"))
    .where("state", "in", ["live", "draining", "lost"])
    .where("beat_at", ">", fromNow(-LOST_SHOWN_MS))
    .orderBy("created_at", "desc")
    .execute();
}

export async function listQueues(core: Core, also: string = DEFAULT_QUEUE): Promise<Queue[]> {
  const { rows } = await sql<Queue>`
    with counts as (
      select queue as name, count * (status = 'queued')::int as ready, count * (status = 'running')::int as running
      from (${COUNTS_BY_QUEUE}) each where status in ('queued', 'running')
      union all select unnest(queues), 0, 0 from workers where ${IS_LIVE}
      union all select name, 0, 0 from paused_queues
      union all select ${also}::text, 0, 0
    )
    select name, exists (select from paused_queues p where p.name = counts.name) as paused,
      sum(ready) as ready, sum(running) as running,
      greatest(0, extract(epoch from taskherd_now() - (
        select updated_at from tasks where status = 'queued' and queue = name order by 1 limit 1))) as oldest_ready_seconds,
      (select count(*) from workers where name = any(queues) and ${IS_LIVE}) as workers
    from counts group by name order by name`.execute(core.db);
  return rows;
}

/** Tasks that are running go on. */
export async function setQueuePaused(core: Core, name: string, paused: boolean): Promise<Queue> {
  if (paused)
    await core.db
      .insertInto("paused_queues")
      .values({ name })
      .onConflict((clash) => clash.doNothing())
      .execute();
  else await core.db.deleteFrom("paused_queues").where("name", "=", name).execute();
  if (!paused) core.wakeups.ring(name);
  return (await listQueues(core, name)).find((queue) => queue.name === name) as Queue;
}

export async function readHealth(core: Core): Promise<Health> {
  const workers = await core.db.selectFrom("workers").select(["queues", "shell"]).where(IS_LIVE).execute();
  const paused = (await core.db.selectFrom("paused_queues").select("name").execute()).map(({ name }) => name);
  const { transport } = core.wakeups;
  const redis = transport.isUp() ? "up" : "down";
  return {
    version: core.options.version,
    postgres: core.database.backend.kind === "embedded" ? "embedded" : "up",
    redis: transport.kind === "redis" ? redis : "unused",
    shell: workers[0]?.shell ?? null,
    default_model: defaultModel(await workersSetup(core)),
    served_queues: [...new Set(workers.flatMap(({ queues }) => queues))].filter((name) => !paused.includes(name)),
  };
}
