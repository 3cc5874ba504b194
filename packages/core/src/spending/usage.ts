import type { UsageQuery, UsageRow } from "@taskherd/contract/usage";
import { type RawBuilder, sql } from "kysely";
import type { Core } from "../core.ts";
import { invalid } from "../errors.ts";
import { type Owner, ownedBy } from "../owner.ts";

const METADATA = "metadata.";

/** Sums the ledger, which counts by the minute. Days come in order, and other groups with the dearest first. */
export async function readUsage(
  core: Core,
  owner: Owner,
  { from, to, group_by }: Partial<UsageQuery>,
): Promise<UsageRow[]> {
  const [start, end] = [from, to].map((time) => (time === undefined ? undefined : new Date(time)));
  if (start && end && start > end) throw invalid("from: must not be later than to");
  const { rows } = await sql<UsageRow>`
    select ${keyOf(group_by)} as key, coalesce(sum(calls), 0)::float8 as calls,
      coalesce(sum(input_tokens), 0)::float8 as input_tokens,
      coalesce(sum(cached_tokens), 0)::float8 as cached_tokens,
      coalesce(sum(output_tokens), 0)::float8 as output_tokens,
      case when count(*) = 0 then 0 else round(sum(cost_usd::numeric), 12)::float8 end as cost_usd
    from usage
    where ${ownedBy(owner)}
      ${start ? sql`and minute >= to_timestamp(${minuteOf(start)})` : sql``}
      ${end ? sql`and minute < to_timestamp(${Math.ceil(end.getTime() / 1000)})` : sql``}
    ${group_by ? sql`group by 1` : sql``}
    order by ${group_by === "day" ? sql`1` : sql`cost_usd desc nulls last, 1`}`.execute(core.db);
  return rows;
}

/** In seconds since 1970. */
const minuteOf = (time: Date): number => Math.floor(time.getTime() / 60_000) * 60;

function keyOf(groupBy: string | undefined): RawBuilder<unknown> {
  if (groupBy === "user") return sql`user_id::text`;
  if (groupBy === "model") return sql`model`;
  if (groupBy === "day") return sql`to_char(minute at time zone 'UTC', 'YYYY-MM-DD')`;
  return groupBy ? sql`metadata ->> ${groupBy.slice(METADATA.length)}::text` : sql`null::text`;
}
