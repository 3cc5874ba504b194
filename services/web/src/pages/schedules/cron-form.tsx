import { type ReactNode, useState } from "react";
import { calm, useData } from "../../lib/data.ts";
import type { Field, Texts } from "../../lib/fields.ts";
import { ZONES } from "../../lib/format.ts";
import { api } from "../../lib/session.ts";
import { useSettled } from "../../ui/controls.tsx";
import { Notice } from "../../ui/status.tsx";
import { useTaskOptions } from "../tasks/task-form.tsx";

const EXAMPLES = ["0 9 * * 1-5", "0 * * * *", "*/15 * * * *", "0 0 1 * *"];
const OVERLAPS = { skip: "Skip the new run", queue: "Queue it behind", allow: "Run both" };
const isTask = (texts: Texts): boolean => texts.action_type !== "injection";

export function useCronFields(isWorkflow = false): Field[] {
  const taskOptions = useTaskOptions("task.").map((field) => ({ ...field, advanced: true, when: isTask }));
  return [
    { name: "name", label: "Name", required: true, half: true },
    {
      name: "action_type",
      label: "Each time",
      options: { task: "Run a task", injection: "Send the text as it is" },
      half: true,
    },
    isWorkflow
      ? { name: "task.workflow", label: "Workflow", type: "code", required: true }
      : { name: "prompt", label: "Prompt", type: "prose", rows: 3, required: true },
    {
      name: "schedule",
      label: "Schedule",
      required: true,
      half: true,
      suggestions: EXAMPLES,
      placeholder: EXAMPLES[0],
      hint: "Minute, hour, day of month, month, weekday",
    },
    { name: "timezone", label: "Time zone", suggestions: ZONES, placeholder: "From the settings", half: true },
    { name: "overlap", label: "If the last run is still under way", options: OVERLAPS, half: true, when: isTask },
    {
      name: "catch_up_seconds",
      label: "Catch up within, in seconds",
      type: "number",
      placeholder: "No limit",
      half: true,
      hint: "After an outage, only the newest missed run happens.",
    },
    { name: "attached_skills", label: "Skills to attach", type: "list", advanced: true, half: true, when: isTask },
    ...taskOptions,
    { name: "webhook_url", label: "Webhook URL", advanced: true },
  ];
}

const inZone = (time: string, timeZone: string): string =>
  new Date(time).toLocaleString(undefined, {
    weekday: "short",
    month: "short",
    day: "numeric",
    hour: "numeric",
    minute: "2-digit",
    timeZone,
  });

function useRested(value: string): string {
  const [rested, setRested] = useState(value);
  useSettled(value, setRested);
  return rested.trim();
}

export function CronPreview({ texts }: { texts: Texts }): ReactNode {
  const input = { schedule: useRested(texts.schedule ?? ""), timezone: useRested(texts.timezone ?? "") || undefined };
  const { data, error } = useData(["still", "preview", input], () => api.cronjobs.preview(input), {
    ...calm,
    enabled: input.schedule !== "",
  });
  if (error) return <Notice tone="warn">{error.message}</Notice>;
  if (!data || !input.schedule) return null;
  const zones = [...new Set([data.timezone, "UTC"])];
  return (
    <div role="status" className="rounded-lg bg-sunken p-3">
      <p className="mb-2 font-medium">{data.description}</p>
      <table className="w-full table-fixed text-left text-xs/5 tabular-nums">
        <thead className="text-muted">
          <tr>
            {zones.map((zone) => (
              <th key={zone} className="font-medium">
                {zone}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {data.runs.map((run) => (
            <tr key={run}>
              {zones.map((zone) => (
                <td key={zone}>{inZone(run, zone)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
