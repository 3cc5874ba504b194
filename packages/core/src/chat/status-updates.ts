import type { Task } from "@taskherd/contract/tasks";
import { sql } from "kysely";
import { v5 } from "uuid";
import type { Chore } from "../chore.ts";
import { type Tx, transact } from "../core.ts";
import { lockUsers } from "../tasks/locked.ts";
import { CLAIM_MS, readTasks } from "../tasks/read.ts";
import { readMessages } from "./messages.ts";
import { figuresOf, postNotice, sessionForNotice } from "./notices.ts";
import { ASKS_IN_CHAT } from "./questions.ts";

const MINUTE_MS = 60_000;

/** Tells the chat how its running tasks are doing, once for each interval of running time. */
export const postStatusUpdates: Chore = {
  name: "status-updates",
  everyMs: 15_000,
  async run(core) {
    const { enabled, intervalMinutes } = core.config.settings.tasks.statusUpdates;
    if (!enabled) return;
    const { rows } = await sql<{ id: string; intervals: number }>`
      select id, (running_ms + ${sql.raw(CLAIM_MS)}) / ${intervalMinutes * MINUTE_MS} as intervals from tasks
      where status = 'running' and notifies and parent_id is null and kind in ('agent', 'workflow')
        and ${ASKS_IN_CHAT}`.execute(core.db);
    // The message's id follows from the task and the minute, so that every worker arrives at the same one.
    const due = new Map(
      rows.flatMap(({ id, intervals }) => (intervals > 0 ? [[v5(`${intervals * intervalMinutes}`, id), id]] : [])),
    );
    for (const posted of await readMessages(core, [...due.keys()])) due.delete(posted.id);
    for (const [id, taskId] of due) {
      await transact(core, async (tx) => {
        const [task] = await readTasks(tx, [taskId]);
        if (task?.status === "running") await postUpdate(tx, task, id);
      });
    }
  },
};

async function postUpdate(tx: Tx, task: Task, id: string): Promise<void> {
  await lockUsers(tx, [task.user_id]);
  if ((await readMessages(tx, [id])).length > 0) return;
  const figures = await figuresOf(tx, task);
  const { task_name, duration_minutes, tool_calls, tokens_used } = figures;
  const content = `"${task_name}" is still running: ${Math.floor(duration_minutes)} min, ${tool_calls} tool calls, ${tokens_used} tokens.`;
  const session = await sessionForNotice(tx, task.user_id, task.session_id);
  await postNotice(tx, session, { id, content, metadata: { ...figures, type: "task_status_update" } });
}
