import type { EventLoopUtilization } from "node:perf_hooks";
import type { Chore } from "../chore.ts";
import { type Core, transact } from "../core.ts";
import { whatIsDue } from "./due.ts";
import { indexMessages } from "./index-messages.ts";
import { indexTasks } from "./index-tasks.ts";
import { tryLockTaskIndex } from "./rows.ts";

/** The share of its time that a worker may be busy and still index tasks. */
const BUSY = 0.2;
/** A burst is left alone. A worker that stays busy for longer indexes a page a second anyway. */
const BURST_MS = 30_000;
/** Between pages, to see whether other work has come up. */
const BREATH_MS = 20;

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
    const due = await whatIsDue(core, { tasks: mayIndexTasks });
    const moreMessages = due.messages && (await transact(core, indexMessages));
    const moreTasks = due.tasks && (await transact(core, async (tx) => (await tryLockTaskIndex(tx)) && indexTasks(tx)));
    paces.set(core, {
      restedAt: performance.eventLoopUtilization(),
      idleAt: hasTime ? performance.now() : idleAt,
    });
    if (moreMessages) return 0;
    return moreTasks && hasTime ? BREATH_MS : null;
  },
};
