import { CalendarClock, CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { everything, useData } from "../../lib/data.ts";
import { plural } from "../../lib/format.ts";
import { api, useViewer } from "../../lib/session.ts";
import { useHealth, useProviders, useTasks, useWorkers } from "../../lib/shared-data.ts";
import { Card, Facts } from "../../ui/layout.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { Badge, Status } from "../../ui/status.tsx";
import { Stacked, Table } from "../../ui/table.tsx";
import { TaskLink, Time } from "../../ui/values.tsx";

const SHOWN = 5;
const SHELLS = {
  sandbox: "In a sandbox",
  approve: "Each command needs approval",
  host: "On the host, with no sandbox",
};

const seeAll = (href: string, label: string): ReactNode => (
  <Link href={href} className="link text-xs">
    {label}
  </Link>
);

export function Failures(): ReactNode {
  const failures = useTasks({ status: ["failed"], limit: SHOWN });
  return (
    <Card flush title="Latest failures" actions={seeAll("/tasks?status=failed", "All failures")}>
      <Table
        from={{ ...failures, loadMore: undefined }}
        rowKey={({ id }) => id}
        empty={<Empty icon={CircleCheck} title="No task has failed" />}
        columns={[
          {
            title: "Task",
            cell: (task) => (
              <Stacked under={task.error?.message.slice(0, 200)}>
                <TaskLink task={task} />
              </Stacked>
            ),
          },
          { title: "Failed", width: 6.5, end: true, cell: (task) => <Time at={task.finished_at} /> },
        ]}
      />
    </Card>
  );
}

export function NextRuns(): ReactNode {
  const { whose } = useViewer();
  const next = useData(["polled", "next-runs", whose], async () => {
    const [cronjobs, reminders] = await Promise.all([
      everything(api.cronjobs.list({ ...whose, enabled: true, limit: 500 })),
      everything(api.reminders.list({ ...whose, status: "pending", limit: 500 })),
    ]);
    return [
      ...cronjobs.flatMap(({ id, name, description, next_run_at: at }) => (at ? [{ id, name, description, at }] : [])),
      ...reminders.map(({ id, name, message, at }) => ({ id, name: name ?? message, description: "Reminder", at })),
    ]
      .sort((a, b) => Date.parse(a.at) - Date.parse(b.at))
      .slice(0, SHOWN);
  });
  return (
    <Card flush title="Coming up" actions={seeAll("/schedules", "All schedules")}>
      <Table
        from={next}
        rowKey={({ id }) => id}
        empty={<Empty icon={CalendarClock} title="Nothing is scheduled" />}
        columns={[
          { title: "Schedule", cell: ({ name, description }) => <Stacked under={description}>{name}</Stacked> },
          { title: "Due", width: 6.5, end: true, cell: ({ at }) => <Time at={at} /> },
        ]}
      />
    </Card>
  );
}

export function HealthCard(): ReactNode {
  const workers = useWorkers().data?.filter(({ status }) => status === "live");
  const providers = useProviders().data?.filter(({ enabled }) => enabled);
  return (
    <Card title="Health">
      <Loaded from={useHealth()}>
        {({ postgres, redis, shell, default_model, version }) => (
          <Facts
            of={{
              Workers: workers && (
                <Link href="/workers">
                  <Badge tone={workers.length > 0 ? "good" : "bad"}>{workers.length} live</Badge>
                </Link>
              ),
              Postgres: <Status of={postgres} />,
              Redis: <Status of={redis} />,
              Providers: providers && (
                <Link href="/settings/models" className="link">
                  {plural(providers.length, "provider")}
                </Link>
              ),
              "Default model": default_model ?? "None",
              Shell: shell && SHELLS[shell],
              Version: version,
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}
