import type { Cronjob, CronjobInput, CronjobPatch } from "@taskherd/contract/schedules";
import { CalendarClock, History, Play } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { usePages } from "../../lib/data.ts";
import type { Texts } from "../../lib/fields.ts";
import { exactTime, LOCAL_ZONE } from "../../lib/format.ts";
import { api, useViewer } from "../../lib/session.ts";
import { toast } from "../../lib/toast.ts";
import { taskUrl, useQueryParams } from "../../lib/url.ts";
import { ActionButton } from "../../ui/button.tsx";
import { Toggle } from "../../ui/controls.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { AddButton, DeleteButton, EditButton } from "../../ui/edit-buttons.tsx";
import { Card } from "../../ui/layout.tsx";
import { Empty } from "../../ui/states.tsx";
import { Status } from "../../ui/status.tsx";
import { actionsColumn, type Column, Stacked, Table } from "../../ui/table.tsx";
import { TaskId, Time } from "../../ui/values.tsx";
import { CronPreview, useCronFields } from "./cron-form.tsx";

const preview = (texts: Texts): ReactNode => <CronPreview texts={texts} />;

export function NewCronjob(): ReactNode {
  const initial = { action_type: "task", overlap: "skip", timezone: LOCAL_ZONE };
  return (
    <AddButton<CronjobInput>
      primary
      title="New cronjob"
      submit="Create"
      fields={useCronFields()}
      initial={initial}
      preview={preview}
      onSubmit={({ whole }) => api.cronjobs.create(whole)}
    />
  );
}

function Actions({ job }: { job: Cronjob }): ReactNode {
  const { id, name } = job;
  const run = async (): Promise<void> => toast(`${name}: ${(await api.cronjobs.run(id)).outcome}`);
  return (
    <>
      <ActionButton icon={Play} label={`Run ${name} now`} run={run} />
      <EditButton<CronjobPatch>
        title={`Edit ${name}`}
        fields={useCronFields(Boolean(job.task.workflow))}
        initial={job}
        preview={preview}
        onSubmit={({ whole, changes }) =>
          api.cronjobs.update(id, {
            ...changes,
            task: changes.task && (whole.task ?? {}),
            attached_skills: changes.attached_skills === null ? [] : changes.attached_skills,
          })
        }
      />
      <DeleteButton what={name} about="It stops for good. Its past tasks stay." run={() => api.cronjobs.delete(id)} />
    </>
  );
}

function lastRun({ last_run_status: status, last_run_task_id: task }: Cronjob): ReactNode {
  if (!status) return <span className="text-muted">Never</span>;
  return task ? (
    <Link href={taskUrl(task)}>
      <Status of={status} />
    </Link>
  ) : (
    <Status of={status} />
  );
}

const COLUMNS: Column<Cronjob>[] = [
  {
    title: "On",
    width: 3.75,
    cell: ({ id, name, enabled }) => (
      <Toggle label={`${name} is on`} on={enabled} save={(on) => api.cronjobs.update(id, { enabled: on })} />
    ),
  },
  {
    title: "Cronjob",
    cell: ({ id, name, description }) => (
      <Stacked under={description}>
        <Link data-row href={`/schedules?runs=${id}`} className="hover:text-accent">
          {name}
        </Link>
      </Stacked>
    ),
  },
  {
    title: "Schedule",
    width: 11,
    from: "xl",
    cell: ({ schedule, timezone }) => (
      <Stacked under={timezone ?? "The default zone"}>
        <code className="text-xs">{schedule}</code>
      </Stacked>
    ),
  },
  { title: "Last run", width: 8, from: "lg", cell: lastRun },
  { title: "Next run", width: 6, end: true, from: "sm", cell: (job) => <Time at={job.next_run_at} /> },
  actionsColumn(8.5, (job) => <Actions job={job} />),
];

function Runs({ id }: { id: string }): ReactNode {
  const runs = usePages(["polled", "runs", id], (cursor) => api.cronjobs.runs(id, { cursor }));
  return (
    <Card flush>
      <Table
        from={runs}
        rowKey={({ slot, task_id }) => `${slot} ${task_id}`}
        empty={<Empty icon={History} title="It has not run yet" />}
        columns={[
          { title: "Time", cell: ({ slot }) => exactTime(slot) },
          { title: "Outcome", width: 7, cell: ({ outcome }) => <Status of={outcome} /> },
          { title: "Task", width: 6, end: true, cell: ({ task_id }) => (task_id ? <TaskId id={task_id} /> : "–") },
        ]}
      />
    </Card>
  );
}

export function Cronjobs(): ReactNode {
  const { whose } = useViewer();
  const jobs = usePages(["polled", "cronjobs", whose], (cursor) => api.cronjobs.list({ ...whose, cursor }));
  const [{ runs }, setParams] = useQueryParams();
  const empty = (
    <Empty icon={CalendarClock} title="No cronjobs yet" action={<NewCronjob />}>
      A cronjob runs a task on a schedule, such as a digest each weekday morning.
    </Empty>
  );
  return (
    <Card flush>
      <Table from={jobs} columns={COLUMNS} rowKey={({ id }) => id} empty={empty} />
      {runs && (
        <Dialog
          title="Past runs"
          about={jobs.data?.find(({ id }) => id === runs)?.name}
          onClose={() => setParams({ runs: undefined })}
        >
          <Runs id={runs} />
        </Dialog>
      )}
    </Card>
  );
}
