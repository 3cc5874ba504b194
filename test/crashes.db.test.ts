import { join } from "node:path";
import { expect, test } from "vitest";
import { call, calls, startStack, until } from "#harness";
import { sideEffects } from "#harness/actions";

test("after kill -9, a cut-off call is repeated only if it is idempotent", async () => {
  const stack = await startStack();
  const release = join(stack.folder, "release");
  stack.model.script = [
    ({ prompt }) =>
      calls(
        call("list_files", { path: "." }),
        call(/\w*mark/.exec(prompt)[0], { text: /\w*mark/.exec(prompt)[0], until: release }),
      ),
    "done",
  ];
  const { files, lines } = sideEffects(stack);
  const worker = (await stack.spawnAll({ files })).at(-1);
  const [risky, safe] = await stack.client.tasks.createMany([{ prompt: "mark" }, { prompt: "safe_mark" }]);
  await until(() => lines().length === 2);
  await worker.kill();
  stack.file("release", "");
  await stack.spawn(stack.setup === "embedded" ? "start" : "worker", { files });

  for (const { id } of [risky, safe]) expect((await stack.client.tasks.wait(id)).status).toBe("completed");
  expect(lines().sort()).toEqual(["mark", "safe_mark", "safe_mark"]);
  const events = await stack.events(risky.id);
  expect(events.filter(({ type }) => type === "task.recovered")).toHaveLength(1);
  const [, cutOff] = events.filter(({ type }) => type === "tool.finished");
  expect(cutOff.data).toMatchObject({ unknown: true, text: expect.stringContaining("may have taken effect") });
  expect(stack.model.requests.flatMap(({ results }) => results[1] ?? []).sort()).toEqual([
    cutOff.data.text,
    "marked safe_mark",
  ]);
});

test("on SIGTERM a worker lets its tool end, drops its model call, and hands both tasks back", async () => {
  const stack = await startStack();
  const release = join(stack.folder, "release");
  stack.model.script = [
    ({ prompt }) => (prompt.includes("tool") ? call("mark", { text: "once", until: release }) : undefined),
    "done",
  ];
  const { files, lines } = sideEffects(stack);
  const worker = (await stack.spawnAll({ files })).at(-1);
  const tasks = await stack.client.tasks.createMany([{ prompt: "tool" }, { prompt: "model" }]);
  const { response } = await stack.model.request(({ prompt }) => prompt.includes("model"));
  await until(() => lines().length === 1);
  worker.signal("SIGTERM");
  await until(() => response.destroyed);
  stack.file("release", "");
  expect(await worker.exited).toBe(0);

  stack.model.script = "done";
  await stack.spawn(stack.setup === "embedded" ? "start" : "worker", { files });
  for (const { id } of tasks) {
    expect((await stack.client.tasks.wait(id)).status).toBe("completed");
    expect((await stack.events(id)).map(({ type }) => type).join()).toMatch(/task.released,task.continued/);
  }
  expect(stack.model.requests.flatMap(({ results }) => results)).toEqual(["marked once"]);
});
