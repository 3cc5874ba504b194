import { sql } from "kysely";
import type { Core } from "../core.ts";

const MAX_QUESTIONS = 10;

export interface OpenQuestion {
  task_id: string;
  task_name: string | null;
  question: string;
}

/** What tasks have asked in the user's chat and still wait for. The answer often comes in a later session. */
export async function openQuestions(core: Core, userId: string): Promise<OpenQuestion[]> {
  const { rows } = await sql<OpenQuestion>`
    select id as task_id, (select spec ->> 'name' from task_specs s where s.id = t.id) as task_name,
      left(pending ->> 'question', 500) as question
    from tasks t
    where user_id = ${userId} and status = 'paused' and notifies and pending ->> 'kind' = 'question'
      and (session_id is not null or cronjob_id is not null)
    order by created_at desc, id desc limit ${MAX_QUESTIONS}`.execute(core.db);
  return rows;
}
