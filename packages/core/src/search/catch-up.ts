import { type Core, transact } from "../core.ts";
import { Batcher } from "../db/batcher.ts";
import { whatIsDue } from "./due.ts";
import { indexMessages } from "./index-messages.ts";
import { indexTasks } from "./index-tasks.ts";
import { lockTaskIndex } from "./rows.ts";
import { enrolSearcher } from "./searchers.ts";

const PATIENCE_MS = 30_000;

/** Comes before a search, so that it finds all that the user's tasks have said. False if time ran out first. */
export type CatchUp = (userId: string, signal?: AbortSignal) => Promise<boolean>;

export function catchUpOn(core: Core): CatchUp {
  // However many tasks search at once, only one connection waits for the lock, and their users take turns.
  const pages = new Batcher(async (userIds: string[]) => {
    const more = new Map<string, boolean>();
    for (const id of new Set(userIds))
      more.set(id, await transact(core, (tx) => lockTaskIndex(tx).then(() => indexTasks(tx, id))));
    return userIds.map((id) => more.get(id));
  });
  return async (userId, signal) => {
    const endAt = performance.now() + PATIENCE_MS;
    await enrolSearcher(core, userId);
    const due = await whatIsDue(core, { tasks: true, userId });
    if (due.messages) await transact(core, indexMessages);
    while (due.tasks && (await pages.add(userId))) if (signal?.aborted || performance.now() > endAt) return false;
    return true;
  };
}
