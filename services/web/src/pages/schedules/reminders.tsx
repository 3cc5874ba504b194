import type { Reminder, ReminderInput } from "@taskherd/contract/schedules";
import { Bell } from "lucide-react";
import type { ReactNode } from "react";
import { usePages } from "../../lib/data.ts";
import type { Field } from "../../lib/fields.ts";
import { exactTime, LOCAL_ZONE } from "../../lib/format.ts";
import { api, useViewer } from "../../lib/session.ts";
import { AddButton, DeleteButton, EditButton } from "../../ui/edit-buttons.tsx";
import { Card } from "../../ui/layout.tsx";
import { Empty } from "../../ui/states.tsx";
import { Status } from "../../ui/status.tsx";
import { actionsColumn, type Column, Stacked, Table } from "../../ui/table.tsx";
import { Time } from "../../ui/values.tsx";

const FIELDS: Field[] = [
  { name: "message", label: "Message", type: "prose", rows: 2, required: true },
  { name: "at", label: "When", type: "time", required: true, half: true, hint: `In ${LOCAL_ZONE}` },
  { name: "webhook_url", label: "Webhook URL", half: true, placeholder: "Optional" },
];

export function NewReminder(): ReactNode {
  return (
    <AddButton<ReminderInput>
      title="New reminder"
      submit="Create"
      fields={FIELDS}
      onSubmit={({ whole }) => api.reminders.create(whole)}
    />
  );
}

function actions(reminder: Reminder): ReactNode {
  return (
    reminder.status === "pending" && (
      <>
        <EditButton<ReminderInput>
          title="Edit this reminder"
          fields={FIELDS}
          initial={reminder}
          onSubmit={({ changes }) => api.reminders.update(reminder.id, changes)}
        />
        <DeleteButton
          verb="Cancel"
          what="this reminder"
          about={reminder.message}
          run={() => api.reminders.delete(reminder.id)}
        />
      </>
    )
  );
}

const COLUMNS: Column<Reminder>[] = [
  {
    title: "Reminder",
    cell: ({ name, message, at }) => <Stacked under={exactTime(at)}>{name ? `${name}: ${message}` : message}</Stacked>,
  },
  { title: "Status", width: 7, cell: ({ status }) => <Status of={status} /> },
  { title: "Due", width: 6, end: true, from: "sm", cell: ({ at }) => <Time at={at} /> },
  actionsColumn(6, actions),
];

export function Reminders(): ReactNode {
  const { whose } = useViewer();
  const reminders = usePages(["polled", "reminders", whose], (cursor) => api.reminders.list({ ...whose, cursor }));
  const empty = (
    <Empty icon={Bell} title="No reminders yet" action={<NewReminder />}>
      A reminder sends you one message at a set time, with no model call.
    </Empty>
  );
  return (
    <Card flush>
      <Table from={reminders} columns={COLUMNS} rowKey={({ id }) => id} empty={empty} />
    </Card>
  );
}
