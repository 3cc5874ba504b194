import { toJson } from "@taskherd/engine/storable";
import { type Core, transact } from "../core.ts";
import { isAny } from "../db/sql.ts";

/** Gives the tasks of a queue that existed from `since` until now to another queue, whose sweeper finds them. */
export function moveQueue(core: Core, from: string, to: string, since: string): Promise<void> {
  return transact(core, async ({ db }) => {
    const tasks = db.updateTable("tasks").where("created_at", ">=", since).where("queue", "=", from);
    const ids = (await tasks.set({ queue: to }).returning("id").execute()).map(({ id }) => id);
    // Children and forks take their queue from the spec.
    for (const { id, spec } of await db
      .selectFrom("task_specs")
      .select(["id", "spec"])
      .where(isAny("id", ids))
      .execute()) {
      await db
        .updateTable("task_specs")
        .set({ spec: toJson({ ...spec, queue: to }) })
        .where("id", "=", id)
        .execute();
    }
  });
}
