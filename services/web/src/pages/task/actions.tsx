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

/** What a new task is not given: the server's own fields, and a start time that has passed. */
const NOT_INPUT: Record<Exclude<keyof Task, keyof TaskInput> | "run_at", null> = {
  ...{ id: null, user_id: null, kind: null, trigger: null, attempt: null, worker_id: null },
  ...{ parent_id: null, forked_from: null, cronjob_id: null, session_id: null },
  ...{ status: null, result: null, output: null, error: null, pending: null, waiting_on: null },
  ...{ steps: null, running_ms: null, usage: null },
  ...{ run_at: null, created_at: null, updated_at: null, started_at: null, finished_at: null },
};

const inputOf = (task: Task): TaskInput => givenOf({ ...task, ...NOT_INPUT });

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
