import type { Task } from "@taskherd/contract/tasks";
import { LoaderCircle } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import { duration, money, plural } from "../../lib/format.ts";
import { Answer } from "../../steps/answer.tsx";
import { Holdup } from "../../steps/holdup.tsx";
import { Reasoning, StepCard } from "../../steps/step.tsx";
import type { Step } from "../../steps/timeline.ts";
import { useLiveTimeline, useStoredTimeline } from "../../steps/use-timeline.ts";
import { Card, Fold } from "../../ui/layout.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import { Loaded } from "../../ui/states.tsx";
import { TaskId } from "../../ui/values.tsx";

function TurnSteps({ steps }: { steps: Step[] }): ReactNode {
  return steps.map((step) =>
    step.kind === "model" && !step.failed ? (
      <Fragment key={step.id}>
        <Reasoning text={step.reasoning} />
        {step.text && <Markdown text={step.text} />}
      </Fragment>
    ) : (
      (step.kind === "tool" || step.failed) && <StepCard key={step.id} step={step} />
    ),
  );
}

/** A reply as it is being written. */
export function LiveTurn({ turn }: { turn: Task }): ReactNode {
  const { timeline } = useLiveTimeline(turn);
  return (
    <div className="space-y-3">
      <TurnSteps steps={timeline.shown(turn.status === "running")} />
      <Holdup task={turn} />
      {turn.pending ? (
        <Card>
          <Answer task={turn} />
        </Card>
      ) : (
        <LoaderCircle role="img" aria-hidden={false} aria-label="Replying" className="animate-spin text-muted" />
      )}
    </div>
  );
}

function StoredSteps({ turn }: { turn: Task }): ReactNode {
  // The last words are the reply itself, which is on the page already.
  const withoutReply = (step: Step): Step =>
    step.kind === "model" && step.text === turn.result ? { ...step, text: undefined } : step;
  return (
    <>
      <Loaded from={useStoredTimeline(turn)}>{({ steps }) => <TurnSteps steps={steps.map(withoutReply)} />}</Loaded>
      <p className="text-xs text-muted">
        Task <TaskId id={turn.id} />
      </p>
    </>
  );
}

/** How an ended turn came to its reply. */
export function PastTurn({ turn }: { turn: Task }): ReactNode {
  const facts = [
    turn.status === "cancelled" && "Stopped",
    plural(turn.steps, "step"),
    duration(turn.running_ms),
    money(turn.usage.cost_usd),
  ];
  return (
    <Fold summary={<span className="text-xs">{facts.filter(Boolean).join(" · ")}</span>}>
      <StoredSteps turn={turn} />
    </Fold>
  );
}
