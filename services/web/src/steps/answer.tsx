import type { JsonObject } from "@taskherd/contract/json";
import type { Pending, ResumeInput, Task } from "@taskherd/contract/tasks";
import { Check, Pencil, X } from "lucide-react";
import type { ReactNode } from "react";
import type { Field } from "../lib/fields.ts";
import { api, useViewer } from "../lib/session.ts";
import { ActionButton } from "../ui/button.tsx";
import { FormButton } from "../ui/dialog.tsx";
import { Form } from "../ui/form.tsx";
import { Row } from "../ui/layout.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Payload } from "../ui/payload.tsx";
import { Notice } from "../ui/status.tsx";
import { Time } from "../ui/values.tsx";
import { Arguments } from "./step.tsx";

interface ReplyProps {
  pending: Pending;
  send(answer: ResumeInput): Promise<void>;
}

function Question({ send }: ReplyProps): ReactNode {
  return (
    <Form<ResumeInput>
      fields={[{ name: "message", label: "Your answer", type: "prose", rows: 2, required: true }]}
      submit="Send answer"
      onSubmit={({ whole }) => send(whole)}
    />
  );
}

function Approval({ pending, send }: ReplyProps): ReactNode {
  return (
    <Row className="justify-end">
      <FormButton<ResumeInput>
        danger
        button={{ icon: X, children: "Reject" }}
        title={`Reject this call of ${pending.tool}`}
        fields={[
          { name: "message", label: "Reason", type: "prose", hint: "Optional. The agent reads it and goes on." },
        ]}
        submit="Reject"
        onSubmit={({ whole }) => send({ ...whole, approve: false })}
      />
      <FormButton<ResumeInput>
        button={{ icon: Pencil, children: "Edit" }}
        title={`Edit this call of ${pending.tool}`}
        fields={[{ name: "arguments", label: "Arguments", type: "json", required: true }]}
        initial={{ arguments: pending.arguments }}
        submit="Approve as edited"
        onSubmit={({ whole }) => send({ ...whole, approve: true })}
      />
      <ActionButton look="primary" icon={Check} run={() => send({ approve: true })}>
        Approve
      </ActionButton>
    </Row>
  );
}

const INTERRUPT_FIELDS: Field[] = [
  {
    name: "action",
    label: "What now?",
    options: { retry: "Make the call again", skip: "Skip it, and go on" },
    placeholder: "Choose",
    required: true,
  },
  { name: "state", label: "Changes to the state", type: "json", hint: "Optional. Merged into the workflow's state." },
];

/** An interrupt names a tool when that call's outcome is unknown, and only then is there a choice to make. */
function Interrupt({ pending, send }: ReplyProps): ReactNode {
  return (
    <Form<ResumeInput>
      fields={INTERRUPT_FIELDS.filter(({ name }) => pending.tool || name !== "action")}
      submit="Resume"
      onSubmit={({ whole }) => send(whole)}
    />
  );
}

const REPLIES = { question: Question, approval: Approval, interrupt: Interrupt };

/** What a paused task asks, and the replies that it takes. */
export function Answer({ task, onSend }: { task: Task; onSend?(): void }): ReactNode {
  const { name, isAdmin, canWrite } = useViewer();
  const { pending } = task;
  if (!pending) return null;
  const send = async (answer: ResumeInput): Promise<void> => {
    await api.tasks.resume(task.id, { ...answer, actor: name, pending_id: pending.id });
    onSend?.();
  };
  const Reply = REPLIES[pending.kind];
  const { tool, question, arguments: value, expires_at } = pending;
  return (
    <div className="space-y-3">
      {question && <Markdown text={question} />}
      {pending.kind === "approval" && (
        <p>
          The agent wants to call <code className="font-semibold">{tool}</code> with these arguments.
        </p>
      )}
      {value != null && (tool ? <Arguments tool={tool} value={value as JsonObject} /> : <Payload value={value} />)}
      {expires_at && (
        <p className="text-muted">
          The task goes on without you <Time at={expires_at} />.
        </p>
      )}
      {pending.admin_only && !isAdmin ? (
        <Notice tone="warn">Only an admin can approve this.</Notice>
      ) : (
        canWrite && <Reply key={pending.id} pending={pending} send={send} />
      )}
    </div>
  );
}
