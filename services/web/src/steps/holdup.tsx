import type { Task } from "@taskherd/contract/tasks";
import type { ReactNode } from "react";
import { reasonOf } from "../lib/format.ts";
import { useHealth } from "../lib/shared-data.ts";
import { Notice } from "../ui/status.tsx";
import { Time } from "../ui/values.tsx";

/** Why the task is not running. */
export function Holdup({ task: { status, queue, waiting_on } }: { task: Task }): ReactNode {
  const served = useHealth().data?.served_queues;
  if (waiting_on) {
    return (
      <Notice tone="accent">
        {reasonOf(waiting_on)}{" "}
        {waiting_on.until && (
          <span>
            (due <Time at={waiting_on.until} />)
          </span>
        )}
      </Notice>
    );
  }
  const isStuck = status === "queued" && served && !served.includes(queue);
  return (
    isStuck && (
      <Notice tone="warn">
        Nothing will start this task: the queue {queue} is paused, or no live worker serves it.
      </Notice>
    )
  );
}
