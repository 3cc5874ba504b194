import type { Task } from "@taskherd/contract/tasks";
import type { ReactNode } from "react";
import { useParams } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { sentence, titleOf } from "../../lib/format.ts";
import { useKey } from "../../lib/keys.ts";
import { useTask, useTasks } from "../../lib/shared-data.ts";
import { taskUrl } from "../../lib/url.ts";
import { Answer } from "../../steps/answer.tsx";
import { Holdup } from "../../steps/holdup.tsx";
import { Card, Fold, Page, Row } from "../../ui/layout.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Clipped, Payload } from "../../ui/payload.tsx";
import { Loaded } from "../../ui/states.tsx";
import { Notice, Status } from "../../ui/status.tsx";
import { Table } from "../../ui/table.tsx";
import { Copyable, CopyButton } from "../../ui/values.tsx";
import { TASK_COLUMNS } from "../tasks/columns.tsx";
import { TaskActions } from "./actions.tsx";
import { Steps } from "./steps.tsx";
import { Summary } from "./summary.tsx";

function Request({ task }: { task: Task }): ReactNode {
  const { instructions, input, metadata, tools, approve_tools, output_schema, context } = task;
  const given = Object.entries({ instructions, input, metadata, tools, approve_tools, output_schema, context });
  return (
    <Card title={task.workflow ? "Workflow" : "Prompt"}>
      <Clipped code={Boolean(task.workflow)} text={task.workflow ?? task.prompt ?? ""} />
      {given.map(
        ([name, value]) =>
          value && (
            <Fold key={name} summary={sentence(name)}>
              <Payload value={value} />
            </Fold>
          ),
      )}
    </Card>
  );
}

function Outcome({ task: { error, result, output } }: { task: Task }): ReactNode {
  if (!error && !result && output === null) return null;
  return (
    <Card title={error ? "Error" : "Result"} actions={result && <CopyButton text={result} what="the result" />}>
      {error && (
        <Notice>
          <b className="font-semibold">{sentence(error.code)}.</b> {error.message}
        </Notice>
      )}
      {output === null ? result && result !== error?.message && <Markdown text={result} /> : <Payload value={output} />}
    </Card>
  );
}

function Children({ task }: { task: Task }): ReactNode {
  const children = useTasks({ parent_id: task.id, user_id: task.user_id });
  return (
    Boolean(children.data?.length) && (
      <Card flush title="Subtasks">
        <Table from={children} columns={TASK_COLUMNS} rowKey={({ id }) => id} />
      </Card>
    )
  );
}

function Detail({ task }: { task: Task }): ReactNode {
  useKey("p", () => task.parent_id && navigate(taskUrl(task.parent_id)));
  return (
    <Page
      title={titleOf(task)}
      about={
        <Row>
          <Status of={task.status} />
          <Copyable text={task.id} />
        </Row>
      }
      actions={<TaskActions task={task} />}
    >
      <Holdup task={task} />
      <div className="grid grid-cols-1 items-start gap-4 lg:grid-cols-[minmax(0,1fr)_22rem]">
        <div className="space-y-4">
          <Request task={task} />
          {task.pending && (
            <Card title="Waiting for you">
              <Answer task={task} />
            </Card>
          )}
          <Outcome task={task} />
        </div>
        <Summary task={task} />
      </div>
      <Steps task={task} />
      <Children task={task} />
    </Page>
  );
}

export default function TaskPage(): ReactNode {
  const task = useTask(useParams().id ?? "");
  const loaded = <Loaded from={task}>{(data) => <Detail key={data.id} task={data} />}</Loaded>;
  return task.data ? loaded : <Page title="Task">{loaded}</Page>;
}
