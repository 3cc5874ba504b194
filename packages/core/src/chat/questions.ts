import type { TaskSpec } from "@taskherd/engine/journal";
import { sql } from "kysely";
import type { Core } from "../core.ts";
import type { TaskRow } from "../db/schema/tasks.ts";

const MAX_QUESTIONS = 10;

export interface OpenQuestion {
  task_id: string;
  task_name: string | null;
  question: string;
}

/** Whether a chat turn or a cronjob started the task, or one that it descends or is forked from. */
export const asksInChat = (row: Pick<TaskRow, "session_id" | "cronjob_id">, spec: TaskSpec): boolean =>
  Boolean(row.session_id || row.cronjob_id || spec.internal?.asks_in_chat);

/** The same, of a row of `tasks`. */
export const ASKS_IN_CHAT = sql`(session_id is not null or cronjob_id is not null or (
  select spec -> 'internal' ->> 'asks_in_chat' = 'true' from task_specs where task_specs.id = tasks.id))`;

/** What tasks have asked in the user's chat and still wait for. The answer often comes in a later session. */
export async function openQuestions(core: Core, userId: string): Promise<OpenQuestion[]> {
  const { rows } = await sql<OpenQuestion>`
    select id as task_id, spec ->> 'name' as task_name, left(pending ->> 'question', 500) as question
    from tasks, lateral (select spec from task_specs s where s.id = tasks.id offset 0) s
    where user_id = ${userId} and status = 'paused' and notifies and pending ->> 'question' is not null
      and ${ASKS_IN_CHAT}
    order by created_at desc, id desc limit ${sql.lit(MAX_QUESTIONS)}`.execute(core.planned);
  return rows;
}
