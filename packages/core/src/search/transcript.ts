import type { Message } from "@taskherd/contract/chat";
import type { Entry } from "@taskherd/engine/journal";
import type { ToolCall } from "@taskherd/engine/model";
import type { Core } from "../core.ts";
import type { ChatSource } from "../db/schema/chat.ts";
import { statement } from "../db/sql.ts";
import { INDEXED_CHARACTERS } from "./words.ts";

export type Source = ChatSource | "task";
export type Said = Pick<Message, "role" | "content">;

/** A range of a task's journal, ends included. Its prompt has the seq 0. */
export interface Passage {
  ref: string;
  first_seq: number;
  last_seq: number;
}

/** `place` is that of its passage, from 0. `bytes` counts what has been read, this line included. */
export type Line = Entry & { place: number; seq: number; at: string; bytes: number };

const READ = statement<Line>(
  "read_passages",
  `select place::int - 1 as place, seq, at, type, data, bytes from (
    select place, l.*, sum(pg_column_size(data)) over (order by place, seq rows unbounded preceding) as bytes
    from unnest($1::uuid[], $2::int[], $3::int[]) with ordinality as p(ref, first_seq, last_seq, place), lateral (
      select 0 as seq, (select started_at from tasks where id = p.ref) as at, 'task.steered' as type,
        json_build_object('message', left(spec ->> 'prompt', ${INDEXED_CHARACTERS})) as data
      from task_specs where id = p.ref and p.first_seq = 0
      union all
      select seq, at, type, data from journal
      where task_id = p.ref and seq between p.first_seq and p.last_seq
        and type in ('model.replied', 'tool.finished', 'task.steered', 'task.forked')
      offset 0
    ) l
  ) lines where bytes - pg_column_size(data) < $4 order by lines.place, seq`,
);

/** In order, until `maxBytes` are reached. */
export function readPassages(
  core: Core,
  passages: readonly Passage[],
  maxBytes = Number.MAX_SAFE_INTEGER,
): Promise<Line[]> {
  const columns = (["ref", "first_seq", "last_seq"] as const).map((name) => passages.map((each) => each[name]));
  return core.run(READ, [...columns, maxBytes]);
}

/** Their calls and results would turn up in every later search for the same words. */
const SEARCH_TOOLS = new Set(["read_chat_history", "search_memories"]);

/** The messages in a line. Of a chat turn only the tools count, since the rest is in its session. */
export function saidIn(line: Entry, source: Source): Said[] {
  const said = everythingIn(line).filter(({ content }) => content);
  return source === "task" ? said : said.filter(({ role }) => role === "tool");
}

function everythingIn({ type, data }: Entry): Said[] {
  if (type === "task.steered" || type === "task.forked") return [{ role: "user", content: data.message ?? "" }];
  if (type === "tool.finished" && !SEARCH_TOOLS.has(data.name))
    return [{ role: "tool", content: `${data.name} → ${data.text}` }];
  if (type !== "model.replied" || data.aside) return [];
  return [
    { role: "assistant", content: data.text },
    ...data.calls.filter(({ name }) => !SEARCH_TOOLS.has(name)).map(callOf),
  ];
}

function callOf({ name, arguments: args }: ToolCall): Said {
  // An escape such as \n would stick to the word after it.
  const written = JSON.stringify(args).replace(/\\./g, (mark) => (/[nrt]/.test(mark) ? " " : mark));
  return { role: "tool", content: `${name}(${written})` };
}
