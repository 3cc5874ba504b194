import type { ToolCall } from "@taskherd/contract/tools";
import type { ReactNode } from "react";
import { useData } from "../../lib/data.ts";
import { duration } from "../../lib/format.ts";
import { api, useViewer } from "../../lib/session.ts";
import { Card } from "../../ui/layout.tsx";
import { Status } from "../../ui/status.tsx";
import { type Column, Stacked, Table } from "../../ui/table.tsx";
import { TaskId, Time } from "../../ui/values.tsx";

const COLUMNS: Column<ToolCall>[] = [
  {
    title: "Task and result",
    cell: ({ task_id, text }) => (
      <Stacked under={<span title={text}>{text}</span>}>
        <TaskId id={task_id} />
      </Stacked>
    ),
  },
  { title: "Outcome", width: 8, cell: ({ is_error }) => <Status of={is_error ? "failed" : "completed"} /> },
  { title: "Took", width: 5, end: true, from: "sm", cell: ({ ms }) => duration(ms) },
  { title: "Ended", width: 6, end: true, from: "sm", cell: ({ at }) => <Time at={at} /> },
];

export function RecentCalls({ name }: { name: string }): ReactNode {
  const { whose } = useViewer();
  const calls = useData(["polled", "calls", name, whose], async () => (await api.tools.calls(name, whose)).data);
  return (
    <Card flush title="Recent calls">
      <Table
        from={calls}
        columns={COLUMNS}
        rowKey={({ task_id, seq }) => `${task_id} ${seq}`}
        empty={<p className="p-4 text-muted">None in the latest tasks.</p>}
      />
    </Card>
  );
}
