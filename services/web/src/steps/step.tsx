import type { JsonObject } from "@taskherd/contract/json";
import clsx from "clsx";
import { Flag, Hourglass, Layers, Sparkles, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import { modelName, oneLine, plainLine } from "../lib/format.ts";
import { Diff } from "../ui/diff.tsx";
import { Fold, Labelled } from "../ui/layout.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Clipped, Payload } from "../ui/payload.tsx";
import { Badge, Notice } from "../ui/status.tsx";
import type { Step } from "./timeline.ts";

export const LOOKS = {
  queue: { icon: Layers, text: "text-muted", fill: "bg-fill-muted" },
  model: { icon: Sparkles, text: "text-accent", fill: "bg-fill-accent" },
  tool: { icon: Wrench, text: "text-good", fill: "bg-fill-good" },
  wait: { icon: Hourglass, text: "text-warn", fill: "bg-fill-warn" },
  note: { icon: Flag, text: "text-busy", fill: "bg-fill-busy" },
};

function gistOf({ kind, node, input, text, calls }: Step): string {
  if (node) return node;
  if (kind !== "tool") return plainLine(text ?? "") || oneLine(calls?.map(({ name }) => name).join(", ") ?? "");
  return oneLine(Object.values(input ?? {}).find((value): value is string => typeof value === "string") || text || "");
}

export function StepTitle({ step }: { step: Step }): ReactNode {
  const { icon: Icon, text } = LOOKS[step.kind];
  return (
    <span className="flex min-w-0 items-center gap-2">
      <Icon className={clsx(step.failed ? "text-bad" : text, step.end === undefined && "animate-pulse")} />
      {step.failed && <Badge tone="bad">Failed</Badge>}
      <span className="truncate text-muted">
        <span className="mr-1 font-medium text-ink">{step.kind === "model" ? modelName(step.label) : step.label}</span>
        {` ${gistOf(step)}`}
      </span>
    </span>
  );
}

interface Edit {
  oldText: string;
  newText: string;
}

const isEdit = (edit: unknown): edit is Edit =>
  typeof (edit as Edit | null)?.oldText === "string" && typeof (edit as Edit).newText === "string";

/** A change to a file reads best as a diff. */
export function Arguments({ tool, value }: { tool: string; value: JsonObject }): ReactNode {
  const { content, edits, ...rest } = value;
  const changes: unknown = tool === "write_file" ? [{ oldText: "", newText: content }] : tool === "edit_file" && edits;
  if (!Array.isArray(changes) || !changes.every(isEdit)) return <Payload value={value} />;
  return (
    <>
      <Payload value={rest} />
      {changes.map(({ oldText, newText }) => (
        <Diff key={oldText} before={oldText} after={newText} />
      ))}
    </>
  );
}

/** The JSON that a text spells, unless reading it would change something, such as a long number. */
function treeOf(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return JSON.stringify(value) === text ? value : text;
  } catch {
    return text;
  }
}

export function Reasoning({ text }: { text?: string }): ReactNode {
  return (
    text && (
      <Fold summary="Reasoning">
        <Clipped text={text} />
      </Fold>
    )
  );
}

export function StepBody({ step }: { step: Step }): ReactNode {
  const { kind, label, input, text, details, calls = [], failed } = step;
  const isTree = typeof details === "object" && details !== null;
  return (
    <>
      {input && (
        <Labelled label="Input">
          <Arguments tool={label} value={input} />
        </Labelled>
      )}
      <Reasoning text={step.reasoning} />
      {text && failed && (
        <Notice>
          <Clipped text={text} />
        </Notice>
      )}
      {text &&
        !failed &&
        (kind === "tool" ? (
          <Labelled label="Output">
            <Payload value={treeOf(text)} />
          </Labelled>
        ) : (
          <Markdown text={text} />
        ))}
      {[...calls.entries()].map(([place, call]) => (
        <Labelled key={place} label={`Calls ${call.name}`}>
          <Payload value={call.arguments} />
        </Labelled>
      ))}
      {isTree && step.end !== undefined ? (
        <Fold summary="Details">
          <Payload value={details} />
        </Fold>
      ) : (
        details != null && <Payload value={details} />
      )}
    </>
  );
}

export function StepCard({ step }: { step: Step }): ReactNode {
  return (
    <Fold summary={<StepTitle step={step} />} className="rounded-lg border bg-panel px-2.5 py-1.5">
      <StepBody step={step} />
    </Fold>
  );
}
