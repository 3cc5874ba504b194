import { taskKind } from "@taskherd/contract/tasks";
import type { ToolCall } from "@taskherd/contract/tools";
import { sql } from "kysely";
import type { Core } from "../core.ts";
import { isAny } from "../db/sql.ts";
import type { Owner } from "../owner.ts";
import { findTasks } from "./list.ts";

// An index by tool would slow every step, so a bounded stretch of the journal is read instead.
const TASKS = 100;
const ENTRIES_EACH = 200;
const SHOWN = 20;
const TEXT_CHARACTERS = 200;

/** The latest calls of a tool among the owner's newest tasks, newest first. */
export async function recentCalls(core: Core, owner: Owner, name: string): Promise<ToolCall[]> {
  const started = ["running", "paused", "waiting", "completed", "failed", "cancelled"] as const;
  const { data } = await findTasks(core, owner, { kind: taskKind.options, status: [...started] }, { limit: TASKS });
  const ids = data.map(({ id }) => id);
  // What is older than its task was copied by a fork, and is no call of its own.
  const { rows } = await sql<ToolCall>`
    select j.task_id, j.seq, j.at, (j.data->>'ms')::float8 as ms, j.data->>'is_error' is not null as is_error,
      left(j.data->>'text', ${TEXT_CHARACTERS}) as text
    from tasks t, lateral (
      select * from journal where task_id = t.id and user_id = t.user_id order by seq desc limit ${ENTRIES_EACH}
    ) j
    where ${isAny("t.id", ids)} and j.type = 'tool.finished' and j.at >= t.created_at and j.data->>'name' = ${name}
    order by j.at desc, j.seq desc limit ${SHOWN}`.execute(core.db);
  return rows;
}
