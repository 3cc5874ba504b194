import type { ForkInput } from "@taskherd/contract/task-admin";
import type { Task, TaskInput } from "@taskherd/contract/tasks";
import { Ban, MessageSquarePlus, Pencil, RotateCcw } from "lucide-react";
import type { ReactNode } from "react";
import { navigate } from "wouter/use-browser-location";
import type { Field } from "../../lib/fields.ts";
import { api } from "../../lib/session.ts";
import { taskUrl } from "../../lib/url.ts";
import { ActionButton, Writable } from "../../ui/button.tsx";
import { FormButton, Opener } from "../../ui/dialog.tsx";
import { DeleteButton } from "../../ui/edit-buttons.tsx";
import { TaskDialog, useTaskOptions } from "../tasks/task-form.tsx";

const MESSAGE: Field = { name: "message", label: "Message", type: "prose", required: true };

const givenOf = (fields: object): object =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null));

function inputOf(task: Task): TaskInput {
  const {
    id,
    user_id,
    kind,
    status,
    result,
    output,
    error,
    pending,
    waiting_on,
    trigger,
    parent_id,
    forked_from,
    ...rest
  } = task;
  const {
    cronjob_id,
    session_id,
    worker_id,
    steps,
    running_ms,
    usage,
    run_at,
    created_at,
    updated_at,
    started_at,
    finished_at,
    ...input
  } = rest;
  return givenOf(input);
}

function OpenActions({ task }: { task: Task }): ReactNode {
  return (
    <>
      {task.kind === "agent" && (
        <FormButton<{ message: string }>
          button={{ icon: MessageSquarePlus, children: "Steer" }}
          title="Steer this task"
          about="The model reads your message at its next call."
          fields={[MESSAGE]}
          submit="Send"
          onSubmit={({ whole }) => api.tasks.steer(task.id, whole.message)}
        />
      )}
      <FormButton
        danger
        button={{ icon: Ban, look: "danger", children: "Cancel" }}
        title="Cancel this task?"
        about="It stops at once, and so do its subtasks."
        submit="Cancel task"
        onSubmit={() => api.tasks.cancel(task.id)}
      />
    </>
  );
}

function EndedActions({ task }: { task: Task }): ReactNode {
  const options = useTaskOptions();
  const fork = async (input: ForkInput): Promise<void> => navigate(taskUrl((await api.tasks.fork(task.id, input)).id));
  const remove = async (): Promise<void> => {
    await api.tasks.delete(task.id);
    navigate("/tasks", { replace: true });
  };
  const isOwnWork = task.kind === "agent" || task.kind === "workflow";
  return (
    <>
      {isOwnWork && task.status !== "completed" && (
        <ActionButton
          look="primary"
          icon={RotateCcw}
          title="Goes on as a new task, and repeats no finished call"
          run={() => fork({})}
        >
          Retry
        </ActionButton>
      )}
      {task.kind === "agent" && (
        <FormButton<ForkInput>
          button={{ icon: MessageSquarePlus, children: "Follow up" }}
          title="Follow up"
          about="A new task goes on from the end of this one, and knows all that it did."
          fields={[MESSAGE, ...options]}
          initial={inputOf(task)}
          submit="Start task"
          onSubmit={({ changes }) => fork(givenOf(changes))}
        />
      )}
      {isOwnWork && (
        <Opener
          icon={Pencil}
          dialog={(close) => <TaskDialog title="Edit and rerun" initial={inputOf(task)} onClose={close} />}
        >
          Edit and rerun
        </Opener>
      )}
      <DeleteButton what="this task" run={remove} />
    </>
  );
}

export function TaskActions({ task }: { task: Task }): ReactNode {
  return <Writable>{task.finished_at ? <EndedActions task={task} /> : <OpenActions task={task} />}</Writable>;
}
