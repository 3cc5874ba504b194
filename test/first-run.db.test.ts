import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, startStack } from "#harness";

test("a task uses files, asks, survives kill -9 of everything while paused, and completes", async () => {
  const stack = await startStack({
    script: [
      call("write_file", { path: "plan.txt", content: "region: ?" }),
      call("ask_user", { question: "Which region?" }),
      ({ results }) => call("edit_file", { path: "plan.txt", edits: [{ oldText: "?", newText: results[1] }] }),
      call("read_file", { path: "plan.txt" }),
      ({ results }) => `The plan says ${results[3]}`,
    ],
  });
  const first = await stack.spawnAll();
  const paused = await stack.client.tasks.run({ prompt: "Make a plan" });
  expect(paused).toMatchObject({ status: "paused", pending: { kind: "question", question: "Which region?" } });

  await Promise.all([...first.map((child) => child.kill()), stack.redis?.crash()]);
  await stack.redis?.start();
  await stack.spawnAll();
  await stack.client.tasks.resume(paused.id, { message: "north" });

  const done = await stack.client.tasks.wait(paused.id);
  expect(done).toMatchObject({ status: "completed", result: "The plan says region: north", steps: 5 });
  expect(done.usage).toMatchObject({ input_tokens: 500, output_tokens: 50 });
  expect(readFileSync(join(stack.env.TASKHERD_DATA_DIR, "workspaces", done.user_id, "plan.txt"), "utf8")).toBe(
    "region: north",
  );
  expect(stack.model.requests).toHaveLength(5);
});
