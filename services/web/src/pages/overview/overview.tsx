import type { TaskStatus } from "@taskherd/contract/tasks";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { count, DAY, duration, HOUR } from "../../lib/format.ts";
import { useNow } from "../../lib/live.ts";
import { useHealth, useQueues, useTaskStats } from "../../lib/shared-data.ts";
import { Page } from "../../ui/layout.tsx";
import { toneOf } from "../../ui/status.tsx";
import { CostByDay, Throughput, UsageToday } from "./charts.tsx";
import { Failures, HealthCard, NextRuns } from "./lists.tsx";
import { Welcome } from "./welcome.tsx";

const OPEN: TaskStatus[] = ["queued", "running", "waiting", "paused"];

interface TileProps {
  status: TaskStatus;
  label: string;
  value: number | undefined;
  note: string;
  href?: string;
}

function Tile({ status, label, value, note, href = `/tasks?status=${status}` }: TileProps): ReactNode {
  return (
    <Link href={href} className="panel p-4 transition hover:border-edge max-lg:last:col-span-2">
      <span className="flex items-center gap-2 font-medium text-muted">
        <span className="size-2 rounded-full" style={{ background: `var(--color-fill-${toneOf(status)})` }} />
        {label}
      </span>
      <span className="mt-1 block text-3xl font-semibold tracking-tight tabular-nums">
        {value === undefined ? "–" : count(value)}
      </span>
      <span className="mt-1 block truncate text-xs text-muted">{note}</span>
    </Link>
  );
}

function Tiles({ since }: { since: string }): ReactNode {
  const open = useTaskStats({ status: OPEN }).data?.counts;
  const failed = useTaskStats({ status: ["failed"], created_after: since }).data?.total;
  const oldest = Math.max(0, ...(useQueues().data?.map((queue) => queue.oldest_ready_seconds) ?? []));
  return (
    <div className="grid grid-cols-2 gap-4 lg:grid-cols-5">
      <Tile
        status="queued"
        label="Queued"
        value={open?.queued}
        note={oldest ? `Oldest: ${duration(oldest * 1000)}` : "For a free worker"}
      />
      <Tile status="running" label="Running" value={open?.running} note="Right now" />
      <Tile status="waiting" label="Waiting" value={open?.waiting} note="For a time or a limit" />
      <Tile status="paused" label="Paused" value={open?.paused} note="For your answer" href="/inbox" />
      <Tile
        status="failed"
        label="Failed"
        value={failed}
        note="In the last 24 hours"
        href={`/tasks?status=failed&created_after=${since}`}
      />
    </div>
  );
}

export default function Overview(): ReactNode {
  const health = useHealth();
  const thisHour = Math.floor(useNow(60_000) / HOUR) * HOUR;
  const since = new Date(thisHour - DAY + HOUR).toISOString();
  return (
    <Page title="Overview">
      {health.data && <Welcome model={health.data.default_model} />}
      <Tiles since={since} />
      <div className="grid grid-cols-1 gap-4 lg:grid-cols-2">
        <Throughput />
        <CostByDay />
      </div>
      <div className="grid grid-cols-1 gap-4 lg:grid-cols-2">
        <Failures />
        <NextRuns />
        <UsageToday />
        <HealthCard />
      </div>
    </Page>
  );
}
