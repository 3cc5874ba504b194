import { expect, test } from "vitest";
import { startStack } from "#harness";

test("a killed worker's calls stop counting against max_concurrency", async () => {
  const stack = await startStack({ script: () => undefined });
  await stack.launch("api");
  await stack.client.providers.update("openai", { max_concurrency: 1 });
  const doomed = await stack.spawn("worker");
  const tasks = await Promise.all([1, 2, 3].map(() => stack.client.tasks.create({ prompt: "Go", tools: [] })));
  await stack.model.request();
  await doomed.kill();
  stack.model.script = "done";
  await stack.launch("worker");
  for (const { id } of tasks) expect((await stack.client.tasks.wait(id)).result).toBe("done");
  expect(stack.model.requests).toHaveLength(4);
});
