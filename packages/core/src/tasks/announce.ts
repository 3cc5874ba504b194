import { type Core, onceCommitted } from "../core.ts";
import type { TaskRow } from "../db/schema/tasks.ts";

/** The hint topic that carries every user's news, for an admin who asks for it. */
export const ALL_USERS = "all-users";

/** Carries only a task's changes of status. Its id is the topic of all its news. */
export const statusTopic = (id: string): string => `${id} status`;

/** After the commit, tells workers and watchers that these tasks have a new status. */
export function announce(core: Core, rows: readonly Pick<TaskRow, "id" | "user_id" | "queue" | "status">[]): void {
  onceCommitted(core, () => {
    for (const { id, user_id, queue, status } of rows) {
      if (status === "queued") core.wakeups.ring(queue);
      const hint = { type: "task.changed", data: { id, status } };
      for (const topic of [id, statusTopic(id), user_id, ALL_USERS]) core.hints.send(topic, hint);
    }
  });
}
