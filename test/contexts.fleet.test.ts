import { expect, test } from "vitest";
import { call, latch, startStack, until } from "#harness";

const COUNTER = `import { action, context } from "taskherd";
import { z } from "zod";

export const counter = context({
  type: "counter",
  schema: z.object({}),
  create: () => ({ n: 0 }),
  actions: [
    action({
      name: "add",
      description: "Add one.",
      schema: z.object({ hang: z.boolean().default(false) }),
      async handler({ hang }, { memory }) {
        const before: number = memory.n;
        memory.n = -1;
        if (hang) console.log("hanging");
        await new Promise((resolve) => hang || setTimeout(resolve, 1));
        return (memory.n = before + 1);
      },
    }),
  ],
});`;

test("100 tasks on one context lose no update across two workers, behind a holder that is killed", async () => {
  const bothBusy = latch();
  const add = ({ prompt }) =>
    prompt.includes("Hang") ? call("add", { hang: true }) : bothBusy.opened.then(() => call("add"));
  const stack = await startStack({
    env: { TASKHERD_CONCURRENCY: "10" },
    script: [add, ({ results }) => results[0]],
  });
  const files = [stack.file("counter.ts", COUNTER)];
  const [, doomed] = await Promise.all([
    stack.launch("api"),
    stack.spawn("worker", { files, env: { TASKHERD_QUEUES: "own" } }),
  ]);
  await Promise.all([1, 2].map(() => stack.spawn("worker", { files })));
  const { tasks } = stack.client;
  const context = { type: "counter" };
  await tasks.create({ prompt: "Hang", context, queue: "own" });
  await doomed.waitFor(/hanging/);
  const made = await tasks.createMany(Array(100).fill({ prompt: "Add", context }));
  // One worker has ten slots, so this many unanswered calls take both.
  await stack.model.request(11);
  bothBusy.open();
  await until(async () => (await tasks.stats()).counts.waiting === 100);
  // Nobody else serves its queue, so the key must come free without the task running again.
  await doomed.kill();

  const ended = await Promise.all(made.map(({ id }) => tasks.wait(id)));
  expect(ended.map(({ result }) => Number(result)).sort((a, b) => a - b)).toEqual(made.map((_, index) => index + 1));
  expect(await stack.sql("select memory from contexts")).toEqual([{ memory: { n: 100 } }]);
  expect(await stack.sql("select distinct data->>'worker_id' from journal where type = 'task.started'")).toHaveLength(
    3,
  );
});
