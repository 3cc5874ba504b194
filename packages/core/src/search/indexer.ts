import type { EventLoopUtilization } from "node:perf_hooks";
import type { Chore } from "../chore.ts";
import { type Core, transact } from "../core.ts";
import { type Statement, statement } from "../db/sql.ts";
import { indexMessages } from "./index-messages.ts";
import { DUE_TASKS, indexTasks, OF_A_SEARCHER } from "./index-tasks.ts";

/** The share of its time that a worker may be busy and still index tasks. */
const BUSY = 0.2;
/** A burst is left alone. A worker that stays busy for longer indexes a page a second anyway. */
const BURST_MS = 30_000;
/** Between pages, to see whether other work has come up. */
const BREATH_MS = 20;

/**
 * What waits to be indexed. It also drops the tasks of users who have never searched. A claim cannot leave those out,
 * since a first search might begin before it commits.
 */
export const DUE: Statement<{ messages: boolean; tasks: boolean }> = statement(
  "anything_unindexed",
  `with unwanted as (
    delete from unindexed_tasks
    where ctid = any(array(select ctid from unindexed_tasks u where not ${OF_A_SEARCHER} for update skip locked))
  )
  select exists (select from unindexed_messages) as messages,
    $2 and (exists (${DUE_TASKS}) or exists (select from searchers where behind)) as tasks`,
);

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
    const [due] = await core.run(DUE, [null, mayIndexTasks]);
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
