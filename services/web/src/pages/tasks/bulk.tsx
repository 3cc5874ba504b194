import type { BulkInput } from "@taskherd/contract/task-admin";
import type { TaskFilter } from "@taskherd/contract/tasks";
import { Ban, RotateCcw, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { useData } from "../../lib/data.ts";
import { plural, sentence } from "../../lib/format.ts";
import { api, useViewer } from "../../lib/session.ts";
import { toast } from "../../lib/toast.ts";
import { Dialog, Opener } from "../../ui/dialog.tsx";
import { Form } from "../../ui/form.tsx";
import { Loaded } from "../../ui/states.tsx";

type Action = BulkInput["action"];

const ACTIONS = {
  retry: { icon: RotateCcw, done: "Retried", about: "Each one goes on as a new task, and repeats no finished call." },
  cancel: { icon: Ban, done: "Cancelled", about: "Stops those that have not ended, and their subtasks." },
  delete: {
    icon: Trash2,
    done: "Deleted",
    about: "Removes those that have ended, with their history. This cannot be undone.",
  },
};

interface BulkProps {
  filter: TaskFilter;
  onDone(): void;
}

function Confirm({ action, filter, onDone, onClose }: BulkProps & { action: Action; onClose(): void }): ReactNode {
  const input = { action, filter, ...useViewer().whose };
  const dryRun = useData(["still", "bulk", input], () => api.tasks.bulk({ ...input, dry_run: true }), { gcTime: 0 });
  const run = async (): Promise<void> => {
    toast(`${ACTIONS[action].done} ${plural((await api.tasks.bulk(input)).count, "task")}`);
    onClose();
    onDone();
  };
  return (
    <Dialog title={`${sentence(action)} tasks`} about={ACTIONS[action].about} onClose={onClose}>
      <Loaded from={dryRun}>
        {({ count }) =>
          count === 0 ? (
            <p>This applies to none of the chosen tasks.</p>
          ) : (
            <Form
              fields={[]}
              danger={action !== "retry"}
              submit={`${sentence(action)} ${plural(count, "task")}`}
              onCancel={onClose}
              onSubmit={run}
            />
          )
        }
      </Loaded>
    </Dialog>
  );
}

export function BulkButtons(props: BulkProps): ReactNode {
  return (Object.keys(ACTIONS) as Action[]).map((action) => (
    <Opener
      key={action}
      icon={ACTIONS[action].icon}
      dialog={(close) => <Confirm {...props} action={action} onClose={close} />}
    >
      {sentence(action)}
    </Opener>
  ));
}
