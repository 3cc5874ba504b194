import type { Message } from "@taskherd/contract/chat";
import type { Task } from "@taskherd/contract/tasks";
import type { ReactNode } from "react";
import { exactTime, sentence } from "../../lib/format.ts";
import { Answer } from "../../steps/answer.tsx";
import { Row } from "../../ui/layout.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Clipped } from "../../ui/payload.tsx";
import { Notice, Status } from "../../ui/status.tsx";
import { TaskId, TaskLink, Time } from "../../ui/values.tsx";
import { Attachment } from "./files.tsx";
import { LiveTurn, PastTurn } from "./turn.tsx";

const NOTICES: Record<string, string> = {
  cronjob_message: "Cronjob",
  task_status_update: "Progress",
  turn_paused: "Question",
};

function Said({ message: { role, content, metadata, created_at } }: { message: Message }): ReactNode {
  if (role === "assistant") return <Markdown text={content} />;
  if (role === "user") {
    return (
      <div
        title={exactTime(created_at)}
        className="ml-auto w-fit max-w-[85%] rounded-2xl rounded-br-md bg-accent/10 px-3.5 py-2"
      >
        <Clipped text={content} />
      </div>
    );
  }
  const { type = role, task_id, task_name, status } = metadata as Record<string, string | undefined>;
  if (type === "turn_failed") return <Notice>{content}</Notice>;
  return (
    <div className="space-y-1.5 rounded-lg border bg-sunken/50 p-3">
      <Row className="text-xs text-muted">
        <span className="font-medium">
          {task_name && status ? `${task_name}: ${status}` : (NOTICES[type] ?? sentence(type))}
        </span>
        {task_id && <TaskId id={task_id} />}
        <Time at={created_at} />
      </Row>
      <Markdown text={content} />
    </div>
  );
}

function TaskCard({ task }: { task: Task }): ReactNode {
  return (
    <div className="panel space-y-3 p-3">
      <Row className="flex-nowrap justify-between">
        <span className="truncate">
          <TaskLink task={task} />
        </span>
        <Status of={task.status} />
      </Row>
      <Answer task={task} />
    </div>
  );
}

/** Messages, and the tasks that the conversation started, in order of time. Both lists come newest first. */
export function Thread({ messages, tasks }: { messages: Message[]; tasks: Task[] }): ReactNode {
  const turns = new Map(tasks.filter(({ kind }) => kind === "chat").map((turn) => [turn.id, turn]));
  const isReply = ({ role, metadata }: Message): boolean => role === "assistant" || metadata.type === "turn_failed";
  const replied = new Set(messages.filter(isReply).map(({ task_id }) => task_id));
  // The earliest unfinished turn is the one that speaks. It stays until its stored reply takes its place.
  const live = [...turns.values()].findLast(({ id, status }) => status !== "cancelled" && !replied.has(id));
  const since = messages.at(-1)?.created_at ?? "";

  const said = messages
    .filter(({ metadata, task_id }) => !(metadata.type === "turn_paused" && task_id === live?.id && live.pending))
    .map((message) => {
      const turn = isReply(message) ? turns.get(message.task_id ?? "") : undefined;
      const node = (
        <div key={message.id} className="space-y-2">
          <Said message={message} />
          {message.files.map((file) => (
            <Attachment key={file.id} file={file} />
          ))}
          {turn?.finished_at && <PastTurn turn={turn} />}
        </div>
      );
      return { at: message.created_at, node };
    });
  const others = tasks.flatMap((task) => {
    if (task.kind !== "chat")
      return task.parent_id && !turns.has(task.parent_id)
        ? []
        : [{ at: task.created_at, node: <TaskCard key={task.id} task={task} /> }];
    return task.status === "cancelled" ? [{ at: task.updated_at, node: <PastTurn key={task.id} turn={task} /> }] : [];
  });
  const items = [...said.reverse(), ...others.filter(({ at }) => at >= since)].sort(
    (a, b) => Date.parse(a.at) - Date.parse(b.at),
  );
  return (
    <>
      {items.map(({ node }) => node)}
      {live && (live.finished_at ?? since) >= since && <LiveTurn key={live.id} turn={live} />}
    </>
  );
}
