import type { Ending, Entry, EntryData } from "@taskherd/engine/journal";
import { toJson } from "@taskherd/engine/storable";
import { type Core, isTx } from "../core.ts";
import { type Statement, statement } from "../db/sql.ts";
import { columnsOfEnding, entryOfEnding } from "./locked.ts";
import { CLAIM_MS } from "./read.ts";

/** What the holder of a claim stores. It lands only if the row still has this epoch and this last seq. */
export interface Append {
  id: string;
  epoch: number;
  seq: number;
  entries: readonly Entry[];
  /** Only for a task whose end has no consequences. */
  ending?: Ending;
}

/** The ledger rows that transactions add to, under their user's lock. */
const SHARED_LEDGER = "00000000-0000-0000-0000-000000000000";

/** JSON text never holds it unescaped. */
const SEPARATOR = "\x1e";

const USAGE = `,
      steps = t.steps + w.steps,
      model = coalesce(w.model, t.model),
      input_tokens = t.input_tokens + w.input_tokens,
      cached_tokens = t.cached_tokens + w.cached_tokens,
      output_tokens = t.output_tokens + w.output_tokens,
      cost_usd = t.cost_usd + w.cost_usd`;

const ENDING = `,
      status = coalesce(w.status, t.status),
      result = w.result, output = w.output, error_code = w.error_code, error_message = w.error_message,
      epoch = t.epoch + (w.status is not null)::int,
      running_ms = t.running_ms + case when w.status is null then 0 else greatest(0, ${CLAIM_MS}) end,
      worker_id = case when w.status is null then t.worker_id end,
      claimed_at = case when w.status is null then t.claimed_at end,
      waits = case when w.status is null then t.waits end,
      updated_at = case when w.status is null then t.updated_at else taskherd_now() end,
      finished_at = case when w.status is not null then taskherd_now() end`;

const LEDGER = `, ledger as (
    insert into usage as u (user_id, minute, model, metadata_hash, worker_id, metadata, calls, input_tokens, cached_tokens, output_tokens, cost_usd)
    select user_id, date_trunc('minute', taskherd_now()), model, metadata_hash, $7,
      (select metadata from task_specs s where s.id = (array_agg(moved.id))[1]),
      count(*), sum(input_tokens), sum(cached_tokens), sum(output_tokens), sum(cost_usd)
    from json_to_recordset($6) as c(n int, model text, input_tokens bigint, cached_tokens bigint, output_tokens bigint, cost_usd float8)
    join moved using (n) group by user_id, model, metadata_hash
    on conflict (user_id, minute, model, metadata_hash, worker_id) do update set
      calls = u.calls + excluded.calls,
      input_tokens = u.input_tokens + excluded.input_tokens,
      cached_tokens = u.cached_tokens + excluded.cached_tokens,
      output_tokens = u.output_tokens + excluded.output_tokens,
      cost_usd = coalesce(u.cost_usd + excluded.cost_usd, u.cost_usd, excluded.cost_usd)
  )`;

/** One statement for many tasks. It skips locked rows, so that it waits for nobody and cannot deadlock. */
const appendWith = (name: string, columns = "", ledger = ""): Statement<{ ids: string[] | null; version: number }> =>
  statement(
    name,
    `with held as materialized (
    select w.* from rows from (json_to_recordset($1) as (id uuid, epoch int, seq int, count int, before int, progressed boolean,
      steps int, model text, input_tokens bigint, cached_tokens bigint, output_tokens bigint, cost_usd float8,
      status text, result text, output json, error_code text, error_message text)) with ordinality w,
    lateral (
      select from tasks t where t.id = w.id and t.epoch = w.epoch and t.seq = w.seq and (t.inbox is null or $2)
      for no key update skip locked
    ) locked
  ), moved as (
    update tasks t set seq = t.seq + w.count, losses = case when w.progressed then 0 else t.losses end${columns}
    from held w where t.id = w.id and t.id = any(array(select id from held))
    returning t.id, t.user_id, t.metadata_hash, w.ordinality as n, w.seq - w.before as base
  ), journalled as (
    insert into journal (task_id, user_id, seq, type, data)
    select id, user_id, base + place, type, data::json
    from unnest($3::int[], $4::text[], string_to_array($5, chr(30))) with ordinality as e(n, type, data, place) join moved using (n)
  )${ledger}
  select (select json_agg(id) from moved) as ids, version from config`,
  );

// Postgres pays for each part of a statement on every run, so a batch gets the shortest that serves it.
const APPEND_RESULTS = appendWith("append_results");
const APPEND_REPLIES = appendWith("append_replies", USAGE, LEDGER);
const APPEND_ENDINGS = appendWith("append_endings", USAGE + ENDING, LEDGER);

/**
 * Stores the entries with their usage, and tells which tasks took them. Outside a transaction, a task with news in
 * its inbox takes nothing; inside one, the caller deals with the inbox.
 */
export async function appendEntries(
  core: Core,
  workerId: string,
  appends: readonly Append[],
): Promise<{ landed: Set<string>; configVersion: number }> {
  const rows: object[] = [];
  const calls: object[] = [];
  // Of each entry: the number of its row, its type and its data.
  const [owners, types, texts]: [number[], string[], string[]] = [[], [], []];
  for (const { id, epoch, seq, entries: given, ending } of appends) {
    const entries = ending ? [...given, entryOfEnding(ending)] : given;
    const row = newTally(id, epoch, seq, entries.length, owners.length);
    const n = rows.push(ending ? Object.assign(row, columnsOfEnding(ending)) : row);
    for (const entry of entries) {
      owners.push(n);
      types.push(entry.type);
      texts.push(toJson(entry.data));
      row.progressed ||= isProgress(entry);
      if (entry.type !== "model.replied") continue;
      addUsage(row, entry.data);
      calls.push({ n, model: entry.data.model, ...entry.data.usage });
    }
  }
  const inTx = isTx(core);
  const values = [toJson(rows), inTx, `{${owners}}`, `{${types}}`, texts.join(SEPARATOR)];
  const ends = appends.some(({ ending }) => ending);
  const { run } = inTx ? core : core.database.forSteps;
  const [done] = await (ends || calls.length > 0
    ? run(ends ? APPEND_ENDINGS : APPEND_REPLIES, [...values, toJson(calls), inTx ? SHARED_LEDGER : workerId])
    : run(APPEND_RESULTS, values));
  return { landed: new Set(done?.ids), configVersion: done?.version ?? 0 };
}

const newTally = (id: string, epoch: number, seq: number, count: number, before: number) => ({
  id,
  epoch,
  seq,
  count,
  before,
  progressed: false,
  steps: 0,
  model: undefined as string | undefined,
  input_tokens: 0,
  cached_tokens: 0,
  output_tokens: 0,
  cost_usd: 0 as number | null,
});

/** A real result, which shows that the task does not kill every worker that it meets. */
export const isProgress = (entry: Entry): boolean =>
  entry.type === "model.replied" || (entry.type === "tool.finished" && !entry.data.unknown);

function addUsage(row: ReturnType<typeof newTally>, { usage, aside, model }: EntryData["model.replied"]): void {
  if (!aside) {
    row.steps++;
    row.model = model;
  }
  row.input_tokens += usage.input_tokens;
  row.cached_tokens += usage.cached_tokens;
  row.output_tokens += usage.output_tokens;
  row.cost_usd = row.cost_usd === null || usage.cost_usd === null ? null : row.cost_usd + usage.cost_usd;
}
