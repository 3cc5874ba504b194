import type { TaskInput } from "@taskherd/contract/tasks";
import type { ReactNode } from "react";
import { navigate } from "wouter/use-browser-location";
import { type Field, numberField } from "../../lib/fields.ts";
import { api } from "../../lib/session.ts";
import { useHealth, useModelNames } from "../../lib/shared-data.ts";
import { taskUrl } from "../../lib/url.ts";
import { Dialog } from "../../ui/dialog.tsx";
import { Form } from "../../ui/form.tsx";

const OPTIONS: Field[] = [
  { name: "instructions", label: "Instructions", type: "prose", hint: "Added to the system prompt." },
  { name: "tools", label: "Tools", type: "list", placeholder: "The usual ones", half: true },
  {
    name: "approve_tools",
    label: "Tools that need approval",
    type: "list",
    placeholder: "shell, write_file",
    half: true,
  },
  { name: "queue", label: "Queue", placeholder: "default", half: true },
  numberField("priority", "Priority, from -100 to 100", { placeholder: "0" }),
  numberField("max_cost_usd", "Cost limit in USD", { placeholder: "None" }),
  numberField("max_total_tokens", "Token limit", { placeholder: "None" }),
  numberField("max_steps", "Model call limit", { placeholder: "500" }),
  numberField("max_duration_seconds", "Time limit in seconds", { placeholder: "From the settings" }),
  { name: "output_schema", label: "Output schema", type: "json", hint: "A JSON Schema that the result must match." },
  { name: "metadata", label: "Metadata", type: "json", placeholder: '{"customer": "42"}' },
];

/** The fields that a task, a follow-up and a cronjob's task share. */
export function useTaskOptions(prefix = ""): Field[] {
  const placeholder = useHealth().data?.default_model ?? "provider:model";
  const model: Field = { name: "model", label: "Model", placeholder, suggestions: useModelNames(), half: true };
  return [model, ...OPTIONS.map((field) => ({ ...field, advanced: true }))].map((field) => ({
    ...field,
    name: prefix + field.name,
  }));
}

interface TaskDialogProps {
  title: string;
  initial?: TaskInput;
  onClose(): void;
}

export function TaskDialog({ title, initial, onClose }: TaskDialogProps): ReactNode {
  const isWorkflow = Boolean(initial?.workflow);
  const fields: Field[] = [
    isWorkflow
      ? { name: "workflow", label: "Workflow", type: "code", required: true }
      : { name: "prompt", label: "Prompt", type: "prose", required: true, placeholder: "What should the agent do?" },
    { name: "input", label: "Input", type: "json", when: () => isWorkflow },
    { name: "name", label: "Name", placeholder: "Optional", half: true },
    ...useTaskOptions(),
    { name: "run_at", label: "Start at", type: "time", advanced: true, half: true },
    { name: "webhook_url", label: "Webhook URL", advanced: true, half: true },
  ];
  return (
    <Dialog title={title} onClose={onClose}>
      <Form<TaskInput>
        fields={fields}
        initial={initial}
        submit="Start task"
        onCancel={onClose}
        onSubmit={async ({ whole }) => navigate(taskUrl((await api.tasks.create(whole)).id))}
      />
    </Dialog>
  );
}
