import type { TaskStatus } from "@taskherd/contract/tasks";
import type { UsageQuery, UsageRow } from "@taskherd/contract/usage";
import { Coins } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { everything, type Loading, useData } from "../../lib/data.ts";
import { count, DAY, HOUR, MINUTE, money, tokenSplit, tokensOf, totalCost } from "../../lib/format.ts";
import { useNow } from "../../lib/live.ts";
import { api, useViewer } from "../../lib/session.ts";
import { useTaskStats } from "../../lib/shared-data.ts";
import { useQueryParams } from "../../lib/url.ts";
import { Select } from "../../ui/controls.tsx";
import { Card } from "../../ui/layout.tsx";
import { onDemand } from "../../ui/on-demand.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import type { Tone } from "../../ui/status.tsx";
import { Stacked, Table } from "../../ui/table.tsx";

const BarChart = onDemand(() => import("../../ui/bar-chart.tsx"));

const CLOCK = { hour: "numeric", minute: "2-digit" } as const;
const DATE = { month: "short", day: "numeric", timeZone: "UTC" } as const;
const SPANS = {
  hour: { by: "minute", ms: MINUTE, bars: 60, format: CLOCK },
  day: { by: "hour", ms: HOUR, bars: 24, format: CLOCK },
  month: { by: "day", ms: DAY, bars: 30, format: DATE },
} as const;
const OUTCOMES: [string, Tone, TaskStatus[]][] = [
  ["Completed", "good", ["completed"]],
  ["Failed", "bad", ["failed"]],
  ["Cancelled", "muted", ["cancelled"]],
  ["Under way", "busy", ["queued", "running", "waiting", "paused"]],
];

/** The starts of the last spans, up to the one that holds this moment. */
function useSpans(ms: number, length: number): Date[] {
  const last = Math.floor(useNow(MINUTE / 4) / ms);
  return Array.from({ length }, (_, index) => new Date((last - length + 1 + index) * ms));
}

const utcDay = (date?: Date): string | undefined => date?.toISOString().slice(0, 10);

function useUsage(filter: Partial<UsageQuery>): Loading<UsageRow[]> {
  const query = { ...useViewer().whose, ...filter };
  return useData(["polled", "usage", query], () => everything(api.usage(query)));
}

export function Throughput(): ReactNode {
  const [{ span = "hour" }, setParams] = useQueryParams();
  const { by, ms, bars, format } = SPANS[span as keyof typeof SPANS] ?? SPANS.hour;
  const starts = useSpans(ms, bars);
  const stats = useTaskStats({ by, created_after: starts[0]?.toISOString() });
  const options = { hour: "Last hour", day: "Last 24 hours", month: "Last 30 days" };
  return (
    <Card
      title="Throughput"
      about={`Tasks created per ${by}`}
      actions={
        <Select aria-label="Time span" options={options} value={span} onChange={(span) => setParams({ span })} />
      }
    >
      <Loaded from={stats}>
        {({ series = [] }) => {
          const counts = new Map(series.map((point) => [Date.parse(point.at), point.counts]));
          const sum = (start: Date, statuses: TaskStatus[]): number =>
            statuses.reduce((total, status) => total + (counts.get(start.getTime())?.[status] ?? 0), 0);
          return (
            <BarChart
              whole
              title="Tasks"
              labels={starts.map((start) => start.toLocaleString(undefined, format))}
              series={OUTCOMES.map(([label, tone, statuses]) => ({
                label,
                tone,
                data: starts.map((start) => sum(start, statuses)),
              }))}
              format={count}
            />
          );
        }}
      </Loaded>
    </Card>
  );
}

export function CostByDay(): ReactNode {
  const [{ measure = "cost" }, setParams] = useQueryParams();
  const days = useSpans(DAY, 14);
  const usage = useUsage({ group_by: "day", from: utcDay(days[0]) });
  const isCost = measure === "cost";
  const unpriced = isCost && usage.data?.some((row) => row.cost_usd === null);
  return (
    <Card
      title="Usage"
      about={`Per day, in UTC${unpriced ? ". Some prices are unknown" : ""}`}
      actions={
        <Select
          aria-label="Measure"
          options={["cost", "tokens"]}
          value={measure}
          onChange={(measure) => setParams({ measure })}
        />
      }
    >
      <Loaded from={usage}>
        {(rows) => {
          const series = (label: string, tone: Tone, read: (row: UsageRow) => number) => ({
            label,
            tone,
            data: days.map((day) => rows.filter(({ key }) => key === utcDay(day)).map(read)[0] ?? 0),
          });
          const tokens = [
            series("Input", "accent", (row) => row.input_tokens - row.cached_tokens),
            series("Cached", "muted", (row) => row.cached_tokens),
            series("Output", "busy", (row) => row.output_tokens),
          ];
          return (
            <BarChart
              title="Usage"
              whole={!isCost}
              labels={days.map((day) => day.toLocaleString(undefined, DATE))}
              series={isCost ? [series("Known cost", "accent", (row) => row.cost_usd ?? 0)] : tokens}
              format={isCost ? money : count}
            />
          );
        }}
      </Loaded>
    </Card>
  );
}

export function UsageToday(): ReactNode {
  const today = utcDay(useSpans(DAY, 1)[0]);
  const usage = useUsage({ group_by: "model", from: today });
  const model = (row: UsageRow): ReactNode => (
    <Stacked under={tokenSplit(row)}>
      <Link
        href={`/tasks?${new URLSearchParams({ model: row.key ?? "", created_after: `${today}T00:00:00Z` })}`}
        className="hover:text-accent"
      >
        {row.key}
      </Link>
    </Stacked>
  );
  return (
    <Card
      flush
      title="Today by model"
      actions={Boolean(usage.data?.length) && <span className="font-medium">{totalCost(usage.data ?? [])}</span>}
    >
      <Table
        from={usage}
        rowKey={({ key }) => String(key)}
        empty={<Empty icon={Coins} title="No model calls today" />}
        columns={[
          { title: "Model", cell: model },
          { title: "Tokens", width: 5, end: true, from: "sm", cell: (row) => count(tokensOf(row)) },
          { title: "Cost", width: 8, end: true, cell: (row) => money(row.cost_usd) },
        ]}
      />
    </Card>
  );
}
