import type { Delivery } from "@taskherd/contract/deliveries";
import { RotateCcw, Webhook } from "lucide-react";
import type { ReactNode } from "react";
import { usePages } from "../../lib/data.ts";
import { api, useViewer } from "../../lib/session.ts";
import { ActionButton } from "../../ui/button.tsx";
import { Card } from "../../ui/layout.tsx";
import { Empty } from "../../ui/states.tsx";
import { Status } from "../../ui/status.tsx";
import { actionsColumn, type Column, Stacked, Table } from "../../ui/table.tsx";
import { TaskId, Time } from "../../ui/values.tsx";

const COLUMNS: Column<Delivery>[] = [
  {
    title: "Message",
    cell: ({ type, channel, target, last_error }) => (
      <Stacked
        under={<span title={last_error ?? ""}>{[target ?? channel, last_error].filter(Boolean).join(" · ")}</span>}
      >
        {type}
      </Stacked>
    ),
  },
  { title: "Status", width: 7, cell: ({ status }) => <Status of={status} /> },
  { title: "Task", width: 6, from: "lg", cell: ({ task_id }) => (task_id ? <TaskId id={task_id} /> : "–") },
  { title: "Tries", width: 4, end: true, from: "sm", cell: ({ attempts }) => attempts },
  { title: "Next try", width: 6, end: true, from: "xl", cell: (delivery) => <Time at={delivery.next_attempt_at} /> },
  { title: "Created", width: 6, end: true, from: "sm", cell: (delivery) => <Time at={delivery.created_at} /> },
  actionsColumn(
    4,
    ({ id, status }) =>
      status !== "delivered" && (
        <ActionButton icon={RotateCcw} label="Try again now" run={() => api.deliveries.retry(id)} />
      ),
  ),
];

export function Deliveries(): ReactNode {
  const { whose } = useViewer();
  const deliveries = usePages(["polled", "deliveries", whose], (cursor) => api.deliveries.list({ ...whose, cursor }));
  const empty = (
    <Empty icon={Webhook} title="Nothing has been sent">
      Webhooks, and messages to chat and Telegram, appear here with their retries.
    </Empty>
  );
  return (
    <Card flush>
      <Table from={deliveries} columns={COLUMNS} rowKey={({ id }) => id} empty={empty} />
    </Card>
  );
}
