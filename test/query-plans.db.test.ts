import { transact } from "@taskherd/core/core";
import { appendEntries } from "@taskherd/core/tasks/append";
import { claimTasks } from "@taskherd/core/tasks/claim";
import { copyJournals } from "@taskherd/core/tasks/copy-journal";
import { storeTasks } from "@taskherd/core/tasks/create";
import { draftTask } from "@taskherd/core/tasks/draft";
import { lockTasks } from "@taskherd/core/tasks/locked";
import { readTasks } from "@taskherd/core/tasks/read";
import { saveTasks } from "@taskherd/core/tasks/save";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { startApp } from "#harness";

const BACKLOG = 2000;

const seed = (userId, count, status) => `
  with made as (
    insert into tasks (id, user_id, kind, trigger, queue, priority, depth, forked_from, metadata_hash, notifies, status, turn)
    select gen_random_uuid(), '${userId}', 'agent', 'user', 'batch', 0, 0, gen_random_uuid(), '${userId}', false, '${status}', n
    from generate_series(1, ${count}) n returning id, user_id
  ), specs as (insert into task_specs select id, user_id, '{}' from made)
  insert into journal (task_id, user_id, seq, type, data) select id, user_id, 0, 'task.steered', '{}' from made`;

const READS = sql`select sum(pg_stat_get_xact_tuples_returned(oid)) as rows from pg_class where relname ~ '^(task|journal)'`;

// Postgres keeps a plan until it next analyses the table, however much that has grown by then.
test.each([
  ["is new", () => []],
  ["held one task", (userId) => [seed(userId, 1, "completed"), "analyze"]],
  ["held only queued tasks", (userId) => [seed(userId, 3000, "queued"), "vacuum analyze"]],
  [
    "had just emptied a long queue",
    (userId) => [
      seed(userId, 20_000, "queued"),
      "update tasks set status = 'completed' where turn > 5",
      "vacuum analyze",
    ],
  ],
])("a task's way through the queue reads few rows, though it was planned when the database %s", async (_, history) => {
  const stack = await startApp();
  const [{ id: userId }] = await stack.sql("select id from users");
  const [{ id: workerId }] = await stack.sql("select id from workers");
  for (const statement of history(userId)) await stack.sql(statement);
  const drafts = await Promise.all([1, 2].map(() => draftTask(stack.core, userId, { prompt: "Go", queue: "batch" })));

  const read = await transact(stack.core, async (tx) => {
    async function takeThrough(draft) {
      await storeTasks(tx, [draft]);
      await copyJournals(tx, [draft.row.id]);
      const [task] = await claimTasks(tx, workerId, "batch", 1, false);
      const entries = [{ type: "task.steered", data: { message: "On" } }];
      const append = { id: task.id, epoch: task.epoch, seq: task.seq, entries };
      // A lone append has a statement of its own.
      await appendEntries(tx, workerId, [append]);
      await appendEntries(tx, workerId, [append, { ...append, seq: task.seq + 1 }]);
      const [locked] = await lockTasks(tx, [task]);
      locked.end({ status: "completed", result: "Done" });
      await saveTasks(tx, [locked]);
      expect(await readTasks(tx, [task.id])).toMatchObject([{ result: "Done" }]);
    }
    const reads = async () => (await READS.execute(tx.db)).rows[0].rows;
    await sql`set local plan_cache_mode = force_generic_plan`.execute(tx.db);
    await takeThrough(drafts[0]);
    await sql.raw(seed(userId, BACKLOG, "queued")).execute(tx.db);
    const before = await reads();
    await takeThrough(drafts[1]);
    return (await reads()) - before;
  });
  expect(read).toBeGreaterThan(5);
  expect(read).toBeLessThan(BACKLOG / 10);
});
