import type { Queue, Worker } from "@taskherd/contract/fleet";
import { Layers, Pause, Play, Server } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { count, duration, plural } from "../lib/format.ts";
import { api, useViewer } from "../lib/session.ts";
import { useQueues, useWorkers } from "../lib/shared-data.ts";
import { ActionButton } from "../ui/button.tsx";
import { Card, Meter, Page } from "../ui/layout.tsx";
import { Empty } from "../ui/states.tsx";
import { Notice, Status } from "../ui/status.tsx";
import { actionsColumn, type Column, Stacked, Table } from "../ui/table.tsx";
import { Time } from "../ui/values.tsx";

const EVERY_KIND = "agent,workflow,chat,extraction";
/** A worker serves these unless it is told otherwise, and the second cannot be named. */
const USUAL_QUEUES = ["default", "_chat"];

const tasksLink = (query: Record<string, string>, label: string): ReactNode => (
  <Link href={`/tasks?${new URLSearchParams({ ...query, kind: EVERY_KIND })}`} className="link">
    {label}
  </Link>
);

const QUEUE_COLUMNS: Column<Queue>[] = [
  { title: "Queue", cell: ({ name, workers }) => <Stacked under={plural(workers, "worker")}>{name}</Stacked> },
  {
    title: "Status",
    width: 8,
    from: "sm",
    cell: ({ paused, workers }) => <Status of={paused ? "paused" : workers > 0 ? "live" : "unserved"} />,
  },
  {
    title: "Ready",
    width: 5,
    end: true,
    cell: ({ name, ready }) => tasksLink({ queue: name, status: "queued" }, count(ready)),
  },
  {
    title: "Running",
    width: 5.5,
    end: true,
    from: "sm",
    cell: ({ name, running }) => tasksLink({ queue: name, status: "running" }, count(running)),
  },
  {
    title: "Oldest wait",
    width: 8,
    end: true,
    from: "lg",
    cell: (queue) => (queue.ready ? duration(queue.oldest_ready_seconds * 1000) : "–"),
  },
  actionsColumn(9, ({ name, paused }) => (
    <ActionButton icon={paused ? Play : Pause} run={() => api.queues[paused ? "resume" : "pause"](name)}>
      {paused ? "Resume" : "Pause"}
    </ActionButton>
  )),
];

const WORKER_COLUMNS: Column<Worker>[] = [
  { title: "Worker", cell: ({ id, host, version }) => <Stacked under={`${version} · ${id}`}>{host}</Stacked> },
  { title: "Status", width: 7, cell: ({ status }) => <Status of={status} /> },
  { title: "Queues", width: 10, from: "xl", cell: ({ queues }) => queues.join(", ") },
  {
    title: "Busy slots",
    width: 9,
    from: "sm",
    cell: ({ busy, slots }) => <Meter value={busy} max={slots} label={`${busy} of ${slots}`} />,
  },
  {
    title: "Current tasks",
    width: 7,
    from: "lg",
    cell: ({ task_ids: ids }) => (ids.length ? tasksLink({ ids: ids.join() }, "Show") : "–"),
  },
  { title: "Started", width: 6, end: true, from: "xl", cell: (worker) => <Time at={worker.started_at} /> },
  { title: "Heartbeat", width: 6.5, end: true, from: "lg", cell: (worker) => <Time at={worker.last_heartbeat_at} /> },
];

export default function Workers(): ReactNode {
  const queues = useQueues();
  const workers = useWorkers();
  if (!useViewer().isAdmin)
    return (
      <Page title="Workers">
        <Empty icon={Server} title="Only an admin can see the workers" />
      </Page>
    );
  return (
    <Page title="Workers">
      {queues.data
        ?.filter(({ ready, workers }) => ready > 0 && workers === 0)
        .map(({ name, ready }) => (
          <Notice key={name} tone="warn">
            No live worker serves the queue {name}, which holds {plural(ready, "task")}. Start one with{" "}
            <code className="text-xs">{USUAL_QUEUES.includes(name) || `TASKHERD_QUEUES=${name} `}taskherd worker</code>
          </Notice>
        ))}
      <Card flush title="Queues" about="Pausing a queue lets its running tasks finish, and starts no more.">
        <Table
          from={queues}
          columns={QUEUE_COLUMNS}
          rowKey={({ name }) => name}
          empty={
            <Empty icon={Layers} title="No queues">
              A queue appears when a task or a worker names it.
            </Empty>
          }
        />
      </Card>
      <Card flush title="Workers">
        <Table
          from={workers}
          columns={WORKER_COLUMNS}
          rowKey={({ id }) => id}
          empty={
            <Empty icon={Server} title="No workers">
              Tasks stay queued until you run <code className="text-xs">taskherd worker</code>.
            </Empty>
          }
        />
      </Card>
    </Page>
  );
}
