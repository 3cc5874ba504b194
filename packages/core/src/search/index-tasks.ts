import type { Tx } from "../core.ts";
import { statement } from "../db/sql.ts";
import { DUE_TASKS } from "./due.ts";
import { type IndexRow, storeIndexRows } from "./rows.ts";
import { lineUpOlderTasks } from "./searchers.ts";
import { type Line, type Passage, readPassages, type Source, saidIn } from "./transcript.ts";
import { wordsOf } from "./words.ts";

const PAGE = 250;
const PAGE_BYTES = 1024 * 1024;
/** A character takes three bytes at most, and a tsvector holds under 1 MiB. */
const ROW_CHARACTERS = 250_000;
const MINUTE = "2030-01-31T09:00".length;

interface Due extends Passage {
  user_id: string;
  session_id: string | null;
  source: Source;
  running: boolean;
}

const TAKE = statement<(Due | { ref: null }) & { taken: number }>(
  "take_unindexed_tasks",
  `with taken as (
    delete from unindexed_tasks where ctid = any(array(${DUE_TASKS} limit ${PAGE})) returning *
  )
  select t.*, u.taken, 1 + greatest(u.indexed_seq, (
    select max(last_seq) from search_index i where i.ref = u.id and i.last_seq is not null)) as first_seq
  from (select id, max(indexed_seq) as indexed_seq, count(*) as taken from taken group by id) u left join lateral (
    select id as ref, user_id, session_id, seq as last_seq, status = 'running' as running,
      case when kind <> 'chat' then 'task'
        else (select coalesce(spec -> 'internal' ->> 'source', 'web') from task_specs s where s.id = u.id) end as source
    from tasks where id = u.id and kind <> 'extraction' and started_at is not null offset 0
  ) t on true`,
);
const PUT_BACK = statement(
  "put_back_unindexed",
  "insert into unindexed_tasks select * from unnest($1::uuid[], $2::uuid[], $3::int[])",
);

/** Indexes a page of what one user's or anyone's tasks have said, and tells whether more is waiting. Lock the index first. */
export async function indexTasks(tx: Tx, userId?: string): Promise<boolean> {
  return (await indexPage(tx, userId)) || lineUpOlderTasks(tx, PAGE, userId);
}

async function indexPage(tx: Tx, userId: string | undefined): Promise<boolean> {
  const page = await tx.run(TAKE, [userId]);
  const due = page.filter((task) => task.ref !== null);
  const lines = await readPassages(tx, due, PAGE_BYTES);
  await storeIndexRows(tx, rowsOf(due, lines));

  const last = lines.at(-1);
  const cut = last && last.bytes >= PAGE_BYTES ? last : undefined;
  const left = due.flatMap(({ ref, user_id, first_seq, last_seq, running }, place) => {
    if (cut && place >= cut.place) return [{ ref, user_id, seq: place === cut.place ? cut.seq : first_seq - 1 }];
    return running ? [{ ref, user_id, seq: last_seq }] : [];
  });
  const columns = (["ref", "user_id", "seq"] as const).map((name) => left.map((each) => each[name]));
  if (left.length > 0) await tx.run(PUT_BACK, columns);
  return cut !== undefined || page.reduce((sum, { taken }) => sum + taken, 0) === PAGE;
}

type Draft = Omit<IndexRow, "vector"> & { words: Set<string>; characters: number };

/** A row stays within one minute, so that it can stand for its messages when they are sorted or filtered by time. */
function rowsOf(due: Due[], lines: Line[]): IndexRow[] {
  const drafts: Draft[] = [];
  for (const line of lines) {
    const { ref, user_id, session_id, source } = due[line.place] as Due;
    const said = saidIn(line, source);
    if (said.length === 0) continue;
    const words = wordsOf(said.map(({ content }) => content).join("\n"));
    const characters = words.reduce((sum, word) => sum + word.length, 0);
    let draft = drafts.at(-1);
    const { at, seq: first_seq } = line;
    if (
      draft?.ref !== ref ||
      !at.startsWith(draft.at.slice(0, MINUTE)) ||
      draft.characters + characters > ROW_CHARACTERS
    ) {
      draft = {
        at,
        user_id,
        ref,
        session_id,
        first_seq,
        source,
        exact: false,
        roles: "",
        words: new Set(),
        characters: 0,
      };
      drafts.push(draft);
    }
    draft.last_seq = line.seq;
    draft.characters += characters;
    for (const { role } of said) draft.roles += role[0];
    for (const word of words) draft.words.add(word);
  }
  return drafts.map(({ words, characters: _, ...row }) => ({ ...row, vector: [...words].join(" ") }));
}
