import type { EventLoopUtilization } from "node:perf_hooks";
import type { Chore } from "../chore.ts";
import { type Core, type Tx, transact } from "../core.ts";
import type { MessageRow } from "../db/schema/chat.ts";
import { statement } from "../db/sql.ts";
import { DUE_TASKS, indexTasks } from "./index-tasks.ts";
import { lockTaskIndex, storeIndexRows } from "./rows.ts";
import { INDEXED_CHARACTERS, vectorOf, wordsOf } from "./words.ts";

const MESSAGE_PAGE = 200;
/** The share of its time that a worker may be busy and still index tasks. */
const BUSY = 0.2;
/** A burst is left alone. A worker that stays busy for longer indexes a page a second anyway. */
const BURST_MS = 30_000;
/** Between pages, to see whether other work has come up. */
const BREATH_MS = 20;

const DUE = statement<{ messages: boolean; tasks: boolean }>(
  "anything_unindexed",
  `select exists (select from unindexed_messages) as messages, $1 and exists (${DUE_TASKS}) as tasks`,
);
const TAKE_MESSAGES = statement<Omit<MessageRow, "files" | "metadata" | "task_id">>(
  "take_unindexed_messages",
  `with taken as (
    delete from unindexed_messages
    where ctid = any(array(select ctid from unindexed_messages limit ${MESSAGE_PAGE} for update)) returning id
  )
  select id, user_id, session_id, created_at, source, role, left(content, ${INDEXED_CHARACTERS}) as content
  from messages where id = any(array(select id from taken))`,
);

async function indexMessages(tx: Tx): Promise<boolean> {
  const messages = await tx.run(TAKE_MESSAGES, []);
  await storeIndexRows(
    tx,
    messages.map(({ id: ref, created_at: at, role, content, ...row }) => {
      return { ...row, ref, at, roles: role.charAt(0), ...vectorOf(wordsOf(content)) };
    }),
  );
  return messages.length === MESSAGE_PAGE;
}

/** Before a search, so that it finds what was said a moment ago. Of a longer backlog it indexes only a page. */
export async function catchUp(core: Core): Promise<void> {
  const [due] = await core.run(DUE, [true]);
  if (due?.messages) await transact(core, indexMessages);
  if (due?.tasks) await transact(core, (tx) => lockTaskIndex(tx).then(() => indexTasks(tx)));
}

/** Where the last look at each worker ended, and when it last had time. */
const paces = new WeakMap<Core, { restedAt: EventLoopUtilization; idleAt: number }>();

/** Keeps the search index up to date. Chat messages never wait; tasks do while the worker has better things to do. */
export const indexForSearch: Chore = {
  name: "index-for-search",
  everyMs: 1000,
  async run(core) {
    const { restedAt, idleAt = 0 } = paces.get(core) ?? {};
    const hasTime = performance.eventLoopUtilization(restedAt).utilization < BUSY;
    const mayIndexTasks = hasTime || performance.now() - idleAt >= BURST_MS;
    const [due] = await core.run(DUE, [mayIndexTasks]);
    const moreMessages = due?.messages && (await transact(core, indexMessages));
    const moreTasks = due?.tasks && (await transact(core, indexTasks));
    paces.set(core, {
      restedAt: performance.eventLoopUtilization(),
      idleAt: hasTime ? performance.now() : idleAt,
    });
    if (moreMessages) return 0;
    return moreTasks && hasTime ? BREATH_MS : null;
  },
};
