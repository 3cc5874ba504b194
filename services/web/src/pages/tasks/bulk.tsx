import type { BulkInput, BulkResult } from "@taskherd/contract/task-admin";
import type { TaskFilter } from "@taskherd/contract/tasks";
import { Ban, RotateCcw, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { useAction } from "../../lib/action.ts";
import { useData } from "../../lib/data.ts";
import { plural, sentence } from "../../lib/format.ts";
import { api, useViewer } from "../../lib/session.ts";
import { toast } from "../../lib/toast.ts";
import { Button } from "../../ui/button.tsx";
import { Dialog, Opener } from "../../ui/dialog.tsx";
import { Row } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/states.tsx";
import { Notice } from "../../ui/status.tsx";
import { TaskId } from "../../ui/values.tsx";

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

const PROGRESS_MS = 2000;

const countOf = async (input: BulkInput): Promise<number> => (await api.tasks.bulk({ ...input, dry_run: true })).count;

interface BulkProps {
  filter: TaskFilter;
  onDone(): void;
}

/** Each task that is dealt with stops matching, so counting the rest tells how far it has come. */
function Progress({ input, total }: { input: BulkInput; total: number }): ReactNode {
  const options = { gcTime: 0, refetchInterval: PROGRESS_MS };
  const left = useData(["still", "bulk-left", input], () => countOf(input), options).data ?? total;
  const done = Math.max(0, total - left);
  return (
    <div role="status" className="space-y-1.5">
      <progress aria-label="Progress" className="block w-full" value={done} max={total} />
      <p className="text-muted tabular-nums">
        {done.toLocaleString("en")} of {plural(total, "task")}. It goes on if you close this.
      </p>
    </div>
  );
}

function Refused({ tasks }: { tasks: NonNullable<BulkResult["refused"]> }): ReactNode {
  return (
    <Notice tone="warn">
      These could not be retried:
      {tasks.map(({ id, message }) => (
        <p key={id}>
          <TaskId id={id} /> {message}
        </p>
      ))}
    </Notice>
  );
}

function Confirm({ action, filter, onDone, onClose }: BulkProps & { action: Action; onClose(): void }): ReactNode {
  const input = { action, filter, ...useViewer().whose };
  const matches = useData(["still", "bulk", input], () => countOf(input), { gcTime: 0 });
  const run = useAction(async (_total: number) => {
    const { count, refused } = await api.tasks.bulk(input);
    toast(`${ACTIONS[action].done} ${plural(count, "task")}`);
    if (!refused) onDone();
    return refused;
  });
  const ask = (count: number): ReactNode =>
    count === 0 ? (
      <p>This applies to none of the chosen tasks.</p>
    ) : (
      <Row className="justify-end">
        <Button onClick={onClose}>Close</Button>
        <Button look={action === "retry" ? "primary" : "danger"} onClick={() => run.mutate(count)}>
          {`${sentence(action)} ${plural(count, "task")}`}
        </Button>
      </Row>
    );
  return (
    <Dialog title={`${sentence(action)} tasks`} about={ACTIONS[action].about} onClose={run.data ? onDone : onClose}>
      {run.isPending && <Progress input={input} total={run.variables} />}
      {run.data && <Refused tasks={run.data} />}
      {(run.isIdle || run.isError) && <Loaded from={matches}>{ask}</Loaded>}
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
