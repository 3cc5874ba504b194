import type { Task, TaskEvent } from "@taskherd/contract/tasks";
import { Inbox as InboxIcon, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { sentence } from "../lib/format.ts";
import { useViewer } from "../lib/session.ts";
import { useInbox, useTask, useUsers } from "../lib/shared-data.ts";
import { Answer } from "../steps/answer.tsx";
import { StepCard } from "../steps/step.tsx";
import { useStoredTimeline } from "../steps/use-timeline.ts";
import { Button } from "../ui/button.tsx";
import { Fold, Page, Row } from "../ui/layout.tsx";
import { Clipped } from "../ui/payload.tsx";
import { Empty, Loaded, More } from "../ui/states.tsx";
import { Badge, Notice } from "../ui/status.tsx";
import { TaskLink, Time } from "../ui/values.tsx";

const RECENT_STEPS = 4;

const itemId = (task: Task): string => `${task.id} ${task.pending?.id}`;

function Context({ task }: { task: Task }): ReactNode {
  return (
    <>
      <Clipped code={Boolean(task.workflow)} text={task.workflow ?? task.prompt ?? ""} />
      <Loaded from={useStoredTimeline(task)}>
        {({ steps }) =>
          steps
            .filter(({ kind }) => kind === "model" || kind === "tool")
            .slice(-RECENT_STEPS)
            .map((step) => <StepCard key={step.id} step={step} />)
        }
      </Loaded>
    </>
  );
}

function Item({ task, onSend }: { task: Task; onSend(): void }): ReactNode {
  const kind = task.pending?.kind ?? "question";
  return (
    <article data-row tabIndex={-1} className="panel space-y-3 p-4">
      <Row className="flex-nowrap">
        <Badge tone={kind === "approval" ? "warn" : "accent"}>{sentence(kind)}</Badge>
        <h2 className="min-w-0 flex-1 truncate">
          <TaskLink task={task} />
        </h2>
        <span className="text-xs text-muted">
          <Time at={task.updated_at} />
        </span>
      </Row>
      <Fold summary={`${task.workflow ? "Workflow" : "Prompt"} and recent steps`}>
        <Context task={task} />
      </Fold>
      <Answer task={task} onSend={onSend} />
    </article>
  );
}

function WhoAnswered({ task, asked }: { task: Task; asked: Task }): ReactNode {
  const events = useStoredTimeline(task).data?.events;
  const users = useUsers().data;
  if (!events) return null;
  const pausedAt = events.findLastIndex(
    ({ type, data }) => type === "task.paused" && (data.pending as Task["pending"])?.id === asked.pending?.id,
  );
  const answer: TaskEvent["data"] | undefined = events
    .slice(pausedAt)
    .find(({ type }) => type === "task.resumed")?.data;
  if (!answer) return `is ${task.status}, and needs no answer.`;
  if (answer.timed_out) return "got no answer in time.";
  const who = answer.actor ?? users?.find(({ id }) => id === answer.user_id)?.name;
  return `was answered elsewhere${who ? ` by ${who}` : ""}.`;
}

function Gone({ asked, onDismiss }: { asked: Task; onDismiss(): void }): ReactNode {
  const task = useTask(asked.id).data;
  if (!task || itemId(task) === itemId(asked)) return null;
  return (
    <Notice tone="muted" action={<Button icon={X} label="Dismiss" onClick={onDismiss} />}>
      <TaskLink task={task} /> <WhoAnswered task={task} asked={asked} />
    </Notice>
  );
}

function Items(): ReactNode {
  const inbox = useInbox();
  // An item keeps its place once seen, so that no other slides under the pointer when someone else answers it.
  const [seen] = useState(() => new Map<string, Task>());
  const [done, setDone] = useState<string[]>([]);
  const open = new Set(inbox.data?.map(itemId));
  for (const task of inbox.data ?? []) seen.set(itemId(task), task);
  const items = inbox.data && [...seen].filter(([id]) => !done.includes(id));
  const empty = (
    <div className="panel">
      <Empty icon={InboxIcon} title="Nothing is waiting for you">
        When an agent asks a question, or needs approval for a tool call, it pauses and appears here.
      </Empty>
    </div>
  );
  return (
    <>
      <Loaded from={{ ...inbox, data: items }} empty={empty}>
        {(all) =>
          all.map(([id, task]) => {
            const finish = (): void => setDone((ids) => [...ids, id]);
            return open.has(id) ? (
              <Item key={id} task={task} onSend={finish} />
            ) : (
              <Gone key={id} asked={task} onDismiss={finish} />
            );
          })
        }
      </Loaded>
      <More of={inbox} />
    </>
  );
}

export default function Inbox(): ReactNode {
  return (
    <Page narrow title="Inbox" about="Questions and approvals, oldest first.">
      <Items key={useViewer().whose.user_id} />
    </Page>
  );
}
