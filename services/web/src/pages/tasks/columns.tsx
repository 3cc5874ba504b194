import type { Task } from "@taskherd/contract/tasks";
import {
  count,
  duration,
  modelName,
  money,
  plainLine,
  reasonOf,
  sentence,
  tokenSplit,
  tokensOf,
} from "../../lib/format.ts";
import { Status } from "../../ui/status.tsx";
import { type Column, Stacked } from "../../ui/table.tsx";
import { TaskLink, Time } from "../../ui/values.tsx";

function summaryOf(task: Task): string {
  const asked = task.pending && (task.pending.question ?? `Asks to call ${task.pending.tool}`);
  const why = task.error?.message ?? asked ?? (task.waiting_on && reasonOf(task.waiting_on));
  const origin = [
    task.forked_from ? "Rerun" : sentence(task.trigger),
    `${task.queue} queue`,
    task.kind !== "agent" && task.kind,
  ];
  return why ? plainLine(why) : origin.filter(Boolean).join(" · ");
}

export const TASK_COLUMNS: Column<Task>[] = [
  {
    title: "Task",
    cell: (task) => (
      <Stacked under={summaryOf(task)}>
        <TaskLink task={task} />
      </Stacked>
    ),
  },
  { title: "Status", width: 7.5, cell: (task) => <Status of={task.status} /> },
  {
    title: "Model",
    width: 9,
    from: "xl",
    cell: ({ model }) => (
      <span className="text-muted" title={model ?? undefined}>
        {model ? modelName(model) : "–"}
      </span>
    ),
  },
  { title: "Attempt", width: 4.5, end: true, from: "xl", cell: (task) => task.attempt },
  { title: "Steps", width: 4, end: true, from: "2xl", cell: (task) => count(task.steps) },
  {
    title: "Ran for",
    width: 6.5,
    end: true,
    from: "lg",
    cell: (task) => (task.started_at ? duration(task.running_ms) : "–"),
  },
  {
    title: "Tokens",
    width: 5,
    end: true,
    from: "xl",
    cell: ({ usage }) => <span title={tokenSplit(usage)}>{count(tokensOf(usage))}</span>,
  },
  {
    title: "Cost",
    width: 7.5,
    end: true,
    from: "lg",
    cell: ({ usage }) => <span className={usage.cost_usd ? "" : "text-muted"}>{money(usage.cost_usd)}</span>,
  },
  { title: "Created", width: 6, end: true, from: "sm", cell: (task) => <Time at={task.created_at} /> },
];
