import type { AgentEnv } from "@taskherd/engine/agent/env";
import { applyEntry, initialState } from "@taskherd/engine/agent/state";
import { tagged } from "@taskherd/engine/agent/text";
import type { Entry, TaskSpec } from "@taskherd/engine/journal";
import type { Message } from "@taskherd/engine/model";
import { sql } from "kysely";
import { currentTime } from "../clock.ts";
import type { Core } from "../core.ts";
import type { Claimed } from "../tasks/claim.ts";

const MAX_PARTS = 100;
/** The oldest parts drop out this many at a time, so that the providers' prompt caches mostly hold. */
const DROPPED_TOGETHER = 25;
const NO_RESULT = "This call had no result when the next message came. It may or may not have taken effect.";
const STOPPED = "The user stopped the reply to the message above. Do not go on with it unless they ask.";

type Part = { spec: TaskSpec; at: string; entries: Entry[] | null } | { spec: null; notice: string };

/**
 * What the model has seen and said in the session's earlier turns, with the notices that came between them.
 * It is cut off at the moment that this turn first started, so every claim gets the same.
 */
export async function historyOf(core: Core, { id, user_id, session_id, started_at }: Claimed): Promise<Message[]> {
  const { rows } = await sql<Part>`
    with parts as (
      select *, row_number() over (order by at, id) as place, count(*) over () as total from (
        select id, started_at as at, null as notice from tasks
        where session_id = ${session_id} and user_id = ${user_id} and kind = 'chat' and id <> ${id}
          and started_at <= ${started_at}
        union all
        select id, created_at, content from messages
        where session_id = ${session_id} and user_id = ${user_id} and role = 'system' and task_id is null
          and metadata ->> 'type' <> 'task_status_update' and created_at <= ${started_at}
      ) as each
    )
    select at, notice, (select spec from task_specs s where s.id = parts.id), (
      select json_agg(json_build_object('type', type, 'data', data) order by seq)
      from journal j where j.task_id = parts.id and j.at <= ${started_at}
    ) as entries
    from parts
    where place > (total - ${MAX_PARTS - DROPPED_TOGETHER}) / ${DROPPED_TOGETHER} * ${DROPPED_TOGETHER}
    order by place`.execute(core.planned);

  let history: Message[] = [];
  for (const part of rows) {
    if (!part.spec) history.push({ role: "user", text: tagged("notice_shown_to_user", part.notice) });
    else history = afterTurn(part.spec, part.entries ?? [], { history, currentTime: currentTime(core, part.at) });
  }
  return history;
}

/** The same fold that the turn ran, so a summary that it made carries over. */
function afterTurn(spec: TaskSpec, entries: Entry[], env: Pick<AgentEnv, "history" | "currentTime">): Message[] {
  const { open, transcript } = entries.reduce(applyEntry, initialState(spec, env));
  open?.writeTo(transcript, NO_RESULT);
  if (entries.at(-1)?.type === "task.cancelled") transcript.note(STOPPED);
  return transcript.messages;
}
