import { expect, test } from "vitest";
import { call, startApp, until } from "#harness";

test("a ten-minute outage fails nothing and holds no slot", async () => {
  const stack = await startApp({ script: { status: 503 } });
  // Less than the outage, but more than a jump of the clock, which counts against a task that has just woken.
  await stack.client.tasks.createMany(Array(20).fill({ prompt: "Go", max_duration_seconds: 540 }));
  const all = (where) =>
    until(async () => (await stack.sql(`select count(*)::int as n from tasks where ${where}`))[0].n === 20);
  for (let minute = 0; minute < 10; minute++) {
    await all("status = 'waiting' and wake_at > taskherd_now() and waiting_on ->> 'kind' = 'provider'");
    await until(() => stack.launched[0].worker.slots().busy === 0);
    await stack.advanceClock(60_000);
  }
  await all("status = 'waiting' and wake_at > taskherd_now()");
  expect(stack.model.requests.length).toBeLessThan(20 * 13);
  stack.model.script = "done";
  await all("status in ('waiting', 'completed')");
  await stack.advanceClock(400_000);
  await all("status = 'completed' and steps = 1");
});

test("a fallback takes over after three failed tries, or one refusal for good, and stays in charge", async () => {
  const failures = { flaky: { status: 500 }, busy: { status: 429 }, gone: { status: 404 } };
  const stack = await startApp({
    script: ({ body, turn }) => failures[body.model] ?? (turn === 0 ? call("list_files") : "done"),
  });
  const run = (prompt, ...models) => {
    const [model, ...fallback_models] = models.map((name) => `openai:${name}`);
    return stack.client.tasks.run({ prompt, model, fallback_models });
  };
  const tried = (name) =>
    stack.model.requests.filter(({ prompt }) => prompt.includes(name)).map(({ body }) => body.model);
  const [a, b, c] = await Promise.all([
    run("Aaa", "flaky", "gone", "good"),
    run("Bbb", "busy", "good"),
    run("Ccc", "gone"),
  ]);
  expect([a.result, tried("Aaa")]).toEqual(["done", ["flaky", "flaky", "flaky", "gone", "good", "good"]]);
  expect([b.result, tried("Bbb")]).toEqual(["done", ["busy", "busy", "busy", "good", "good"]]);
  expect([c.error, tried("Ccc")]).toEqual([
    { code: "provider_error", message: expect.stringContaining("404") },
    ["gone"],
  ]);
});
