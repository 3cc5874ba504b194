import { type Core, type Tx, transact } from "../core.ts";
import { statement } from "../db/sql.ts";
import { giveTurns, type ProviderLimits, spacingMs, type Traffic, type Turn } from "./turns.ts";

interface Pace {
  /** What the other fields count from. To count from any later moment would waste the time in between. */
  now: string;
  backlog_ms: number;
  gap_ms: number;
  since_start_ms: number;
  woken_ms: number;
  since_wake_ms: number;
}

const NOBODY = "00000000-0000-0000-0000-000000000000";
/** The weight of the newest gap in the running mean, and the most that one idle spell counts. */
const GAP = { weight: 0.2, maxMs: 10_000 };

const msTo = (column: string): string => `(extract(epoch from ${column} - taskherd_now()) * 1000)::float8`;

// A crash that loses these writes costs a moment's exactness, so nobody waits for the disk.
const LOCK = statement<Pace>(
  "lock_pace",
  `insert into provider_paces (provider) values ($1) on conflict (provider) do update set provider = excluded.provider
  returning taskherd_now() as now, greatest(0, ${msTo("free_at")}) as backlog_ms, gap_ms, -${msTo("started_at")} as since_start_ms,
    ${msTo("woken_until")} as woken_ms, -${msTo("woken_at")} as since_wake_ms, set_config('synchronous_commit', 'off', true)`,
);

const LOADS = statement<Pick<Traffic, "calls" | "waiting">>(
  "provider_loads",
  `select coalesce(sum(calls), 0) as calls, coalesce(sum(waiting), 0) as waiting
  from provider_loads join workers on id = worker_id where provider = $1 and id <> $2 and state in ('live', 'draining')`,
);

const SAVE = statement(
  "save_pace",
  `with paced as (
    update provider_paces set free_at = $7::timestamptz + $5::float8 * interval '1 ms', gap_ms = $6, started_at = $7
    where provider = $1 and $6::float8 is not null
  )
  insert into provider_loads (provider, worker_id, calls, waiting) values ($1, $2, $3, $4)
  on conflict (provider, worker_id) do update set calls = excluded.calls, waiting = excluded.waiting`,
);

/** Locks the provider's pace, and reads the traffic of every worker but `except`. */
export async function lockTraffic(tx: Tx, provider: string, except = NOBODY): Promise<Traffic & { pace: Pace }> {
  const pace = (await tx.run(LOCK, [provider]))[0] as Pace;
  const [loads = { calls: 0, waiting: 0 }] = await tx.run(LOADS, [provider, except]);
  return { ...loads, backlogMs: pace.backlog_ms, gapMs: Math.max(pace.gap_ms, pace.since_start_ms), pace };
}

/**
 * Gives turns to the calls that wait in one worker, and publishes its load. The worker states its `calls` in full each
 * time, so that a lost answer leaks no place, and those of a lost worker stop counting by themselves.
 */
export function takeTurns(
  core: Core,
  provider: ProviderLimits & { id: string },
  worker: { id: string; calls: number },
  line: readonly { ahead: boolean }[],
): Promise<Turn[]> {
  return transact(core, async (tx) => {
    const askedAt = performance.now();
    const { pace, ...others } = await lockTraffic(tx, provider.id, worker.id);
    const turns = giveTurns(provider, { ...others, calls: others.calls + worker.calls }, line);
    const starts = turns.filter((turn) => typeof turn === "number").length;
    const waiting = turns.filter((turn) => turn === "stay").length;
    const newest = Math.min(GAP.maxMs, Math.max(0, pace.since_start_ms)) / starts;
    const gap = starts > 0 ? newest + (pace.gap_ms - newest) * (1 - GAP.weight) ** starts : null;
    const calls = provider.max_concurrency ? worker.calls + starts : 0;
    const backlogMs = pace.backlog_ms + starts * spacingMs(provider);
    await tx.run(SAVE, [provider.id, worker.id, calls, waiting, backlogMs, gap, pace.now]);
    const spentMs = performance.now() - askedAt;
    return turns.map((turn) => (typeof turn === "number" ? Math.max(0, turn - spentMs) : turn));
  });
}
