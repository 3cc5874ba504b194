import type { Task } from "@taskherd/contract/tasks";
import type { Budget } from "@taskherd/contract/usage";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { useData } from "../../lib/data.ts";
import { count, duration, money, sentence, tokenSplit, tokensOf } from "../../lib/format.ts";
import { api } from "../../lib/session.ts";
import { FormButton } from "../../ui/dialog.tsx";
import { Card, Facts, Meter } from "../../ui/layout.tsx";
import { TaskId, Time } from "../../ui/values.tsx";

function used(value: number, max: number | null, format: (value: number) => string): ReactNode {
  return max ? <Meter value={value} max={max} label={`${format(value)} of ${format(max)}`} /> : format(value);
}

function SharedBudget({ name }: { name: string }): ReactNode {
  const budget = useData(["tasks", "budget", name], () => api.budgets.get(name)).data;
  return (
    budget && (
      <span className="inline-flex flex-wrap items-center justify-end gap-2">
        {used(budget.spent_usd, budget.max_cost_usd, money)}
        <FormButton<Budget>
          button={{ children: "Change" }}
          title={`Change the budget ${name}`}
          fields={[{ name: "max_cost_usd", label: "Limit in USD", type: "number", required: true }]}
          initial={budget}
          onSubmit={({ whole }) => api.budgets.update(name, { max_cost_usd: whole.max_cost_usd })}
        />
      </span>
    )
  );
}

export function Summary({ task }: { task: Task }): ReactNode {
  const { usage, max_duration_seconds: seconds } = task;
  return (
    <Card>
      <Facts
        of={{
          Model: task.model,
          Cost: usage.cost_usd === null ? money(null) : used(usage.cost_usd, task.max_cost_usd, money),
          Budget: task.budget && <SharedBudget name={task.budget.key} />,
          Tokens: tokenSplit(usage),
          "Token limit": task.max_total_tokens && used(tokensOf(usage), task.max_total_tokens, count),
          "Model calls": used(task.steps, task.max_steps, count),
          "Ran for": used(task.running_ms, seconds * 1000, duration),
          Queue: task.priority ? `${task.queue}, priority ${task.priority}` : task.queue,
          "Started by": task.cronjob_id ? (
            <Link href={`/schedules?runs=${task.cronjob_id}`} className="link">
              A cronjob
            </Link>
          ) : (
            sentence(task.trigger)
          ),
          Parent: task.parent_id && <TaskId id={task.parent_id} />,
          Attempt: task.attempt > 1 && task.attempt,
          "Goes on from": task.forked_from && <TaskId id={task.forked_from} />,
          Conversation: task.session_id && (
            <Link href={`/chat/${task.session_id}`} className="link">
              Open
            </Link>
          ),
          Created: <Time at={task.created_at} />,
          Ended: task.finished_at && <Time at={task.finished_at} />,
        }}
      />
    </Card>
  );
}
