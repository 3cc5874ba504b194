import { setTimeout as sleep } from "node:timers/promises";
import { EVERYONE } from "@taskherd/core/db/hints";
import { MODEL_PAUSED } from "@taskherd/core/providers/pauses";
import { expect, test } from "vitest";
import { call, latch, startApp, until } from "#harness";
import { member } from "#harness/users";

const GO = { prompt: "Go", tools: [] };

/** Three workers, where the set-up can have more than one. */
async function startFleet(options = {}) {
  const stack = await startApp(options);
  if (stack.setup !== "embedded") await Promise.all([stack.launch("worker"), stack.launch("worker")]);
  const count = async (status) =>
    (await stack.sql("select count(*)::int as n from tasks where status = $1", [status]))[0].n;
  return Object.assign(stack, {
    count,
    busy: () => stack.launched.reduce((sum, { worker }) => sum + worker.slots().busy, 0),
    has: (n, status) => until(async () => (await count(status)) === n),
    batch: (n, input = GO) =>
      stack.client.tasks.createMany(Array.from({ length: n }, (_, index) => ({ ...input, prompt: `Go ${index}` }))),
    async limit(limits) {
      await stack.client.providers.update("openai", limits);
      await Promise.all(stack.launched.map(({ core }) => core.config.refresh()));
    },
  });
}

test("a rate holds across workers, its line holds no slot, and users take turns in it", async () => {
  const stack = await startFleet({ env: { TASKHERD_CONCURRENCY: "10" } });
  await stack.limit({ requests_per_minute: 1 });
  const tasks = await stack.batch(60);
  await stack.has(59, "waiting");
  await stack.has(1, "completed");
  await until(() => stack.busy() === 0);
  const { waiting_on } = await stack.client.tasks.get(tasks.at(-1).id);
  expect(waiting_on).toMatchObject({ kind: "provider", detail: expect.stringContaining("requests_per_minute 1") });
  const ada = await member(stack, "ada");
  await ada.client.tasks.create({ ...GO, prompt: "Ada's" });
  await stack.has(60, "waiting");
  expect(stack.model.requests).toHaveLength(1);

  const startedAt = performance.now();
  await stack.limit({ requests_per_minute: 1200 });
  await stack.has(61, "completed");
  // A slow machine can only make this longer.
  expect(performance.now() - startedAt).toBeGreaterThan(59 * 50);
  expect(stack.model.requests).toHaveLength(61);
  // She is among the first 16 to wake, and only those in the fleet's other 29 slots can overtake her.
  expect(stack.model.requests.findIndex(({ prompt }) => prompt.includes("Ada's"))).toBeLessThanOrEqual(16 + 29);
});

test("max_concurrency holds across workers, and a cancelled call gives up its place", async () => {
  const answer = latch();
  let [open, most] = [0, 0];
  const stack = await startFleet({
    env: { TASKHERD_CONCURRENCY: "10" },
    async script({ response, turn }) {
      most = Math.max(most, ++open);
      await Promise.race([answer.opened.then(() => sleep(10)), new Promise((gone) => response.once("close", gone))]);
      open--;
      return turn === 0 ? call("list_files") : "done";
    },
  });
  await stack.limit({ max_concurrency: 3 });
  const tasks = await stack.batch(60, { ...GO, tools: ["list_files"] });
  await stack.model.request(2);
  await stack.has(57, "waiting");
  expect(stack.model.requests).toHaveLength(3);
  const calling = tasks[/Go (\d+)/.exec(stack.model.requests[0].prompt)[1]];
  await stack.client.tasks.cancel(calling.id);
  await stack.model.request(3);
  // The server may see the next call before it sees the cancelled one hang up.
  await until(() => open === 3);
  most = open;
  answer.open();
  await stack.has(59, "completed");
  expect(most).toBe(3);
});

test("a 429 holds back every worker until its time, and a cancel ends the wait", async () => {
  const stack = await startFleet({
    env: { TASKHERD_CONCURRENCY: "2" },
    script: { status: 429, headers: { "retry-after": "300" } },
  });
  const heard = stack.launched.map(({ core }) => {
    const types = new Set();
    core.hints.on(EVERYONE, ({ type }) => types.add(type));
    return types;
  });
  const allHeard = (type) => heard.every((types) => types.has(type));
  // A worker that has only just started may not be listening yet.
  await until(() => {
    stack.core.hints.send(EVERYONE, { type: "probe" });
    return allHeard("probe");
  });
  const first = await stack.client.tasks.create(GO);
  await stack.has(1, "waiting");
  await until(() => allHeard(MODEL_PAUSED));
  stack.model.script = "done";
  await stack.batch(30);
  await stack.has(31, "waiting");
  expect(await stack.client.tasks.run({ ...GO, model: "openai:other" })).toMatchObject({ status: "completed" });
  await stack.client.tasks.cancel(first.id);
  await stack.advanceClock(240_000);
  expect([await stack.count("waiting"), stack.model.requests.length]).toEqual([30, 2]);
  await stack.advanceClock(100_000);
  await stack.has(31, "completed");
  expect(stack.model.requests).toHaveLength(32);
});
