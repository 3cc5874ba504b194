import { toJson } from "@taskherd/engine/storable";
import { type Statement, statement } from "../db/sql.ts";
import { CLAIM_MS } from "./read.ts";

/** What one statement stores. `n` numbers the changes, and ties entries and calls to them. */
export interface Batch {
  changes: object[];
  calls: object[];
  entries: { n: number[]; types: string[]; texts: string[] };
  /** Whether a task with news in its inbox takes its entries. */
  despiteInbox: boolean;
  ledgerId: string;
}

export interface AppendStatement extends Statement<{ ids: string[] | null; version: number }> {
  valuesOf(batch: Batch): unknown[];
}

/** What a statement does besides storing entries: the fields that it reads from each change, and what it sets. */
interface Part {
  fields: string;
  sets: string;
}

/** JSON text never holds it unescaped. */
const SEPARATOR = "\x1e";
const SPENT = "model text, input_tokens bigint, cached_tokens bigint, output_tokens bigint, cost_usd float8";

const PLACE: Part = {
  fields: "n int, id uuid, epoch int, seq int, count int, before int, progressed boolean",
  sets: "seq = t.seq + w.count, losses = case when w.progressed then 0 else t.losses end",
};

const USAGE: Part = {
  fields: `steps int, ${SPENT}`,
  sets: `
    steps = t.steps + w.steps,
    model = coalesce(w.model, t.model),
    input_tokens = t.input_tokens + w.input_tokens,
    cached_tokens = t.cached_tokens + w.cached_tokens,
    output_tokens = t.output_tokens + w.output_tokens,
    cost_usd = t.cost_usd + w.cost_usd`,
};

const ENDING: Part = {
  fields: "status text, result text, output json, error_code text, error_message text",
  sets: `
    status = coalesce(w.status, t.status),
    result = w.result, output = w.output, error_code = w.error_code, error_message = w.error_message,
    epoch = t.epoch + (w.status is not null)::int,
    running_ms = t.running_ms + case when w.status is null then 0 else greatest(0, ${CLAIM_MS}) end,
    worker_id = case when w.status is null then t.worker_id end,
    claimed_at = case when w.status is null then t.claimed_at end,
    waits = case when w.status is null then t.waits end,
    updated_at = case when w.status is null then t.updated_at else taskherd_now() end,
    finished_at = case when w.status is not null then taskherd_now() end`,
};

const SUMMED_CALLS = `user_id, model, metadata_hash, (array_agg(id))[1] as id, count(*) as calls, sum(input_tokens) as input_tokens,
  sum(cached_tokens) as cached_tokens, sum(output_tokens) as output_tokens, sum(cost_usd) as cost_usd`;

const ledger = (ledgerId: string, spent: string): string => `, ledger as (
    insert into usage as u (user_id, minute, model, metadata_hash, worker_id, metadata, calls, input_tokens, cached_tokens, output_tokens, cost_usd)
    select user_id, date_trunc('minute', taskherd_now()), model, metadata_hash, ${ledgerId},
      (select metadata from task_specs s where s.id = spent.id), calls, input_tokens, cached_tokens, output_tokens, cost_usd
    from (${spent}) spent
    on conflict (user_id, minute, model, metadata_hash, worker_id) do update set
      calls = u.calls + excluded.calls,
      input_tokens = u.input_tokens + excluded.input_tokens,
      cached_tokens = u.cached_tokens + excluded.cached_tokens,
      output_tokens = u.output_tokens + excluded.output_tokens,
      cost_usd = coalesce(u.cost_usd + excluded.cost_usd, u.cost_usd, excluded.cost_usd)
  )`;

/**
 * It skips locked rows, so that it waits for nobody and cannot deadlock. With `alone` it takes one change, and at most
 * one call, as plain parameters. That is the usual batch when models are slow, and Postgres runs it a fifth quicker.
 */
function appendWith(name: string, parts: Part[], alone = false): AppendStatement {
  const readers: ((batch: Batch) => unknown)[] = [];
  const parameter = (type: string, read: (batch: Batch) => unknown): string => `$${readers.push(read)}::${type}`;
  function tableOf(list: "changes" | "calls", fields: string): string {
    if (!alone)
      return `(select * from json_to_recordset(${parameter("json", (batch) => toJson(batch[list]))}) as (${fields}))`;
    const column = (_: string, field: string, type: string): string =>
      `${parameter(type, (batch) => Reflect.get(batch[list][0] as object, field))} as ${field}`;
    return `(select ${fields.replace(/(\w+) (\w+)/g, column)})`;
  }
  function billed(): string {
    const calls = `${tableOf("calls", `n int, ${SPENT}`)} c join moved using (n)`;
    const spent = alone
      ? `select *, 1 as calls from ${calls}`
      : `select ${SUMMED_CALLS} from ${calls} group by 1, 2, 3`;
    const writer = parameter("uuid", ({ ledgerId }) => ledgerId);
    return ledger(writer, spent);
  }

  const changes = tableOf("changes", parts.map(({ fields }) => fields).join());
  const lock = `select id from tasks where id = w.id and epoch = w.epoch and seq = w.seq
    and (inbox is null or ${parameter("boolean", ({ despiteInbox }) => despiteInbox)}) for no key update skip locked`;
  const move = (from: string): string => `moved as (
    update tasks t set ${parts.map(({ sets }) => sets)} from ${from}
    returning t.id, t.user_id, t.metadata_hash, w.n, w.seq - w.before as base
  )`;
  const moved = alone
    ? move(`${changes} w where t.id = (${lock})`)
    : `held as materialized (select w.* from ${changes} w, lateral (${lock}) locked),
      ${move("held w where t.id = w.id and t.id = any(array(select id from held))")}`;
  const text = `with ${moved}, journalled as (
    insert into journal (task_id, user_id, seq, type, data)
    select id, user_id, base + place, type, data::json from unnest(
      ${parameter("int[]", ({ entries }) => `{${entries.n}}`)},
      ${parameter("text[]", ({ entries }) => `{${entries.types}}`)},
      string_to_array(${parameter("text", ({ entries }) => entries.texts.join(SEPARATOR))}, chr(30))
    ) with ordinality as e(n, type, data, place) join moved using (n)
  )${parts.includes(USAGE) ? billed() : ""}
  select (select json_agg(id) from moved) as ids, version from config`;
  return { ...statement(name, text), valuesOf: (batch) => readers.map((read) => read(batch)) };
}

const RESULTS = appendWith("append_results", [PLACE]);
const LONE_RESULTS = appendWith("lone_append_results", [PLACE], true);
const REPLIES = appendWith("append_replies", [PLACE, USAGE]);
const LONE_REPLY = appendWith("lone_append_replies", [PLACE, USAGE], true);
const ENDINGS = appendWith("append_endings", [PLACE, USAGE, ENDING]);

/** Postgres pays for each part of a statement on every run, so a batch gets the shortest that serves it. */
export function statementFor({ changes, calls }: Batch, ends: boolean): AppendStatement {
  if (ends) return ENDINGS;
  if (calls.length === 0) return changes.length === 1 ? LONE_RESULTS : RESULTS;
  return changes.length === 1 && calls.length === 1 ? LONE_REPLY : REPLIES;
}
