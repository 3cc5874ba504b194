import type { Task } from "@taskherd/contract/tasks";
import { Download } from "lucide-react";
import type { ReactNode } from "react";
import { everything } from "../../lib/data.ts";
import { duration, exactTime, money, pretty, tokenSplit } from "../../lib/format.ts";
import { api } from "../../lib/session.ts";
import { download, useQueryParams } from "../../lib/url.ts";
import { StepBody, StepCard } from "../../steps/step.tsx";
import type { Step } from "../../steps/timeline.ts";
import { useLiveTimeline } from "../../steps/use-timeline.ts";
import { AsyncButton } from "../../ui/button.tsx";
import { Card, Facts, Fold } from "../../ui/layout.tsx";
import { Clipped } from "../../ui/payload.tsx";
import { Notice } from "../../ui/status.tsx";
import { Waterfall } from "./waterfall.tsx";

const SPENT = { queue: "queued", model: "in the model", tool: "in tools", wait: "waiting" };

function timeSpent(steps: Step[]): string {
  const sums = Object.entries(SPENT).map(([kind, words]) => {
    const ms = steps.reduce((sum, step) => (step.kind === kind ? sum + (step.end ?? step.start) - step.start : sum), 0);
    return ms > 0 && `${duration(ms)} ${words}`;
  });
  return sums.filter(Boolean).join(" · ");
}

/** The request itself is not stored, but what joined the conversation before it is. */
function Sent({ news, prompt }: { news: Step[]; prompt: string | null }): ReactNode {
  return (
    (prompt || news.length > 0) && (
      <Fold summary="New in this request">
        {prompt && <Clipped text={prompt} />}
        {news.map((step) => (
          <StepCard key={`${step.id} ${step.start}`} step={step} />
        ))}
      </Fold>
    )
  );
}

function Chosen({ step, prompt }: { step: Step; prompt: string | null }): ReactNode {
  const { usage, worker } = step;
  return (
    <section
      aria-label="Chosen step"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      className="max-h-[34rem] space-y-3 overflow-y-auto p-4 -outline-offset-2 max-xl:border-t xl:border-l"
    >
      <h3 className="font-semibold wrap-anywhere">{step.label}</h3>
      {step.news && <Sent news={step.news} prompt={prompt} />}
      <StepBody step={step} />
      <div className="border-t pt-3 text-xs">
        <Facts
          of={{
            Began: exactTime(step.start),
            Tokens: usage && tokenSplit(usage),
            Cost: usage && money(usage.cost_usd),
            Worker: worker && <code title={worker}>{worker.slice(-8)}</code>,
          }}
        />
      </div>
    </section>
  );
}

export function Steps({ task }: { task: Task }): ReactNode {
  const { timeline, error } = useLiveTimeline(task);
  const [params, setParams] = useQueryParams();
  const steps = timeline.shown(task.status === "running");
  const picked = steps[Number(params.step)];
  const chosen = picked ?? steps.at(-1);
  const isFirstCall = !task.forked_from && chosen === steps.find(({ news }) => news);
  const save = async (): Promise<void> => {
    const events = await everything(api.tasks.history(task.id, { limit: 500 }));
    download(`task-${task.id}.json`, pretty({ task, events }));
  };
  return (
    <Card
      flush
      title="Steps"
      about={timeSpent(steps)}
      actions={<AsyncButton icon={Download} label="Download as JSON" run={save} />}
    >
      {error && <Notice>Could not load the steps: {error.message}</Notice>}
      <div className="grid grid-cols-1 xl:grid-cols-[minmax(0,1fr)_22rem]">
        <Waterfall
          steps={steps}
          chosen={chosen}
          following={!picked && !task.finished_at}
          onChoose={({ id }) => setParams({ step: id })}
        />
        {chosen && <Chosen key={chosen.id} step={chosen} prompt={isFirstCall ? task.prompt : null} />}
      </div>
    </Card>
  );
}
