import { action } from "@taskherd/engine/actions/action";
import { context } from "@taskherd/engine/actions/context";
import { expect, test } from "vitest";
import { z } from "zod";
import { call, calls, latch, startApp, until } from "#harness";

const act = (name, handler, traits = {}) =>
  action({ name, description: name, schema: z.object({}), handler, ...traits });
const counter = (actions, more = {}) =>
  context({
    type: "counter",
    schema: z.object({ name: z.string().default("main") }),
    key: ({ name }) => name,
    create: () => ({ n: 0 }),
    actions,
    ...more,
  });
const add = async (_, { memory }) => {
  const before = memory.n;
  await new Promise((resolve) => setImmediate(resolve));
  memory.n = before + 1;
  return memory.n;
};
const inCounter = (args = {}) => ({ prompt: "Count", context: { type: "counter", args } });

test("memory outlasts a task, shapes the prompt and the tools, and loses what a throw changed", async () => {
  const actions = [
    act("add", add),
    act("spoil", (_, { memory }) => Promise.reject(new Error(`spoilt ${++memory.n}`))),
    act("peek", (_, { memory }) => ++memory.n, { writesMemory: false }),
    act("report", (_, { id, memory }) => `${id} ${memory.n}`, { enabled: ({ memory }) => memory.n > 0 }),
  ];
  const instructions = ({ args, memory }) => (args.name === "broken" ? memory.no.such : `The count is ${memory.n}.`);
  const stack = await startApp({
    actions: [counter(actions, { instructions, model: "openai:counting", maxSteps: 7 })],
    script: [
      calls(call("report"), call("add"), call("spoil"), call("peek"), call("report")),
      ({ results }) => results.join("\n"),
    ],
  });
  const { tasks } = stack.client;
  const first = await tasks.run(inCounter());
  expect(first).toMatchObject({ model: "openai:counting", max_steps: 7 });
  expect(first.result).toMatch(/not available now.*\n1\n.*spoilt 2\n.*writesMemory: false\ncounter:main 1$/);
  const shown = stack.model.requests.map(({ system, tools }) => [
    /count is (\d)/.exec(system)[1],
    tools.includes("report"),
  ]);
  expect(shown).toEqual([
    ["0", false],
    ["1", true],
  ]);
  expect((await tasks.run(inCounter())).result).toMatch(/counter:main 2$/);
  expect((await tasks.run(inCounter({ name: "other" }))).result).toMatch(/counter:other 1$/);

  const { id } = await stack.client.users.create({ name: "member" });
  const member = stack.clientFor((await stack.client.keys.create(id)).key);
  expect((await member.tasks.run(inCounter())).result).toMatch(/counter:main 1$/);

  const failures = await Promise.all(["broken", "x".repeat(3000)].map((name) => tasks.run(inCounter({ name }))));
  expect(failures.map(({ error }) => error.message)).toEqual([
    expect.stringMatching(/context "counter" failed: .*such/),
    expect.stringContaining("500 is the most"),
  ]);
  await expect(tasks.create(inCounter({ name: 1 }))).rejects.toThrow("context.args");
});

test("a call that waited for its turn still needs approval, and neither a pause nor a cancel keeps the key", async () => {
  const holding = latch();
  const hold = (_, { memory }) => {
    memory.n = 100;
    holding.open();
    return latch().opened;
  };
  const stack = await startApp({
    actions: [counter([act("hold", hold), act("add", add), act("guarded", add, { approval: true })])],
    script: [({ prompt }) => call(/hold|add|guarded/.exec(prompt)[0]), ({ results }) => results[0]],
  });
  const { tasks } = stack.client;
  const start = (prompt) => tasks.create({ ...inCounter(), prompt });
  const holder = await start("hold");
  await holding.opened;
  const guarded = await start("guarded");
  await until(async () => (await tasks.get(guarded.id)).waiting_on?.kind === "concurrency");
  await tasks.cancel(holder.id);
  expect((await tasks.wait(guarded.id)).pending.kind).toBe("approval");
  expect((await tasks.wait((await start("add")).id)).result).toBe("1");
  expect((await tasks.wait(guarded.id, { onPause: () => ({ approve: true }) })).result).toBe("2");
  expect(await stack.sql("select from permits")).toEqual([]);
});

test("the overlapping calls of rival workflows lose no update", async () => {
  const stack = await startApp({ actions: [counter([act("add", add, { idempotent: true })])] });
  const workflow = `nodes: [{ name: all, type: dynamic_parallel, items: "{{ state.items }}", action: { uses: add } }]`;
  const fields = { workflow, input: { items: Array(20).fill(0) }, context: { type: "counter" } };
  const ran = await Promise.all([1, 2, 3].map(() => stack.client.tasks.run(fields)));
  const counts = ran.flatMap(({ output }) => output.parallel_results.map(({ state }) => state.result));
  expect(counts.sort((a, b) => a - b)).toEqual(Array.from({ length: 60 }, (_, index) => index + 1));
});
