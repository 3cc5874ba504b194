import { useVirtualizer } from "@tanstack/react-virtual";
import clsx from "clsx";
import { type ReactNode, useEffect, useRef } from "react";
import { duration } from "../../lib/format.ts";
import { useNow } from "../../lib/live.ts";
import { LOOKS, StepTitle } from "../../steps/step.tsx";
import type { Step } from "../../steps/timeline.ts";

const ROW_PIXELS = 34;
const GRID =
  "grid grid-cols-[minmax(0,3fr)_minmax(0,1fr)_4.5rem] items-center gap-3 px-4 sm:grid-cols-[minmax(0,1fr)_minmax(0,1fr)_5rem]";

interface WaterfallProps {
  steps: Step[];
  chosen: Step | undefined;
  /** Keeps the newest step in view. */
  following: boolean;
  onChoose(step: Step): void;
}

/** Draws only the rows in view, so its cost does not grow with the task. */
export function Waterfall({ steps, chosen, following, onChoose }: WaterfallProps): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  const rows = useVirtualizer({
    count: steps.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_PIXELS,
    overscan: 8,
  });
  const isOpen = steps.some((step) => step.end === undefined);
  const now = useNow(isOpen && 250);
  const origin = steps[0]?.start ?? now;
  // Calls overlap, so the last to begin is not always the last to end.
  const total = steps.reduce((most, { end = now }) => Math.max(most, end - origin), 1);
  const percent = (ms: number): number => Math.min(100, Math.max(0, (ms / total) * 100));

  useEffect(() => {
    if (following && atEnd.current) scroller.current?.scrollTo({ top: steps.length * ROW_PIXELS });
  }, [following, steps.length]);

  return (
    <div className="min-w-0">
      <div className={clsx(GRID, "h-8 border-b bg-sunken/50 text-xs text-muted")}>
        <span>Step</span>
        <span className="flex justify-between whitespace-nowrap tabular-nums">
          <span>0</span>
          <span className="max-sm:hidden">{duration(total / 2)}</span>
          <span>{duration(total)}</span>
        </span>
        <span className="text-right">Took</span>
      </div>
      <div
        ref={scroller}
        data-testid="waterfall"
        className="max-h-[32rem] overflow-y-auto"
        onScroll={({ currentTarget: box }) => {
          atEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < 2 * ROW_PIXELS;
        }}
      >
        <div className="relative" style={{ height: rows.getTotalSize() }}>
          {rows.getVirtualItems().map(({ index, start: top }) => {
            const step = steps[index] as Step;
            const ms = (step.end ?? now) - step.start;
            return (
              <button
                key={step.id}
                type="button"
                data-row
                aria-pressed={step.id === chosen?.id}
                onClick={() => onChoose(step)}
                onFocus={() => onChoose(step)}
                className={clsx(
                  GRID,
                  "absolute inset-x-0 w-full text-left -outline-offset-2 hover:bg-sunken/60 aria-pressed:bg-accent/10",
                )}
                style={{ top, height: ROW_PIXELS }}
              >
                <StepTitle step={step} />
                <span className="relative h-full border-x">
                  <span
                    className={clsx(
                      "absolute top-2.5 h-3.5 min-w-1 rounded-xs",
                      step.failed ? "bg-fill-bad" : LOOKS[step.kind].fill,
                      step.end === undefined && "striped",
                    )}
                    style={{ left: `min(${percent(step.start - origin)}%, 100% - 4px)`, width: `${percent(ms)}%` }}
                  />
                </span>
                <span className="text-right text-xs whitespace-nowrap text-muted tabular-nums">
                  {step.kind !== "note" && duration(ms)}
                </span>
              </button>
            );
          })}
        </div>
      </div>
    </div>
  );
}
