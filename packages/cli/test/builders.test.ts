import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { action, context, failure, input, output, reply } from "../src/index.ts";
import { call, testTask } from "../src/testing.ts";

const base = { name: "act", description: "Act", schema: z.object({}), handler: () => "acted" };
const act = (fields) => action({ ...base, ...fields });

/** Starts a task that calls the action once. */
const calling = (fields, args = {}, task = {}) =>
  testTask({ prompt: "Go", ...task }, { use: [act(fields)], script: [call(fields.name ?? "act", args), "Done"] });
const resultOf = async (fields, args = {}) => (await calling(fields, args)).results[0];
const error = (pattern) => ({ isError: true, text: expect.stringMatching(pattern) });

test.each([
  [() => act({ name: "two words" }), /letters, digits/],
  [() => act({ name: undefined }), /letters, digits/],
  [() => act({ schema: { type: "object" } }), /needs a zod schema/],
  [() => act({ schema: z3.object({}) }), /zod 3/],
  [() => act({ handler: undefined }), /needs a handler/],
  [() => act({ description: undefined }), /needs a description/],
  [() => act({ retry: 2 }), /retry needs idempotent/],
  [() => act({ aproval: true }), /no field "aproval". Did you mean "approval"/],
  [() => act({ timeoutMs: 2 ** 31 }), /timeoutMs/],
  [() => context({ type: "c", schema: z.object({}), actions: [base] }), /with action\(\)/],
  [() => context({ type: "c", schema: z.object({}), maxSteps: 0 }), /maxSteps/],
  [() => context({ type: "c", schema: z.object({}), keys: () => "a" }), /Did you mean "key"/],
  [() => input({ name: "i", schema: z.object({}) }), /input "i" needs a handler/],
])("a faulty definition is refused where it is written: %#", (define, message) => expect(define).toThrow(message));

describe("a call", () => {
  test("has its arguments checked and defaults filled in", async () => {
    const schema = z.object({ to: z.object({ id: z.string() }), notify: z.boolean().default(true) });
    const fields = { schema, handler: (args) => args };
    expect((await resultOf(fields, { to: { id: "7" } })).text).toBe('{"to":{"id":"7"},"notify":true}');
    expect(await resultOf(fields, { to: { id: 7 } })).toMatchObject(error(/Invalid arguments for act: to\.id: /));
  });

  test("waits for an asynchronous check", async () => {
    const schema = z.object({ id: z.string().refine(async (id) => id === "known", "no such id") });
    expect(await resultOf({ schema }, { id: "other" })).toMatchObject(error(/id: no such id/));
    expect((await resultOf({ schema }, { id: "known" })).text).toBe("acted");
  });

  test.each([
    [{ handler: () => {} }, { text: "Done.", isError: false }],
    [{ handler: () => reply("Hi", { n: 1 }) }, { text: "Hi", details: { n: 1 }, isError: false }],
    [
      { handler: () => ({ n: 1 }), format: ({ n }) => `n is ${n}` },
      { text: "n is 1", details: { n: 1 } },
    ],
    [{ handler: () => failure("No") }, error(/^No$/)],
    [{ handler: () => ({ success: false, error: "gone" }) }, error(/gone/)],
    [{ handler: () => Promise.reject(new Error("broke")) }, error(/^broke$/)],
    [{ handler: () => ({ n: "1" }), returns: z.object({ n: z.number() }) }, error(/ran, but.*"returns" \(n: /)],
    [{ handler: () => ({ n: 1n }) }, error(/ran, but.*BigInt/)],
    [{ handler: () => "x".repeat(100_001) }, { text: expect.stringMatching(/x\n\[Cut: .* 100000 of 100001/) }],
  ])("gives the model what the handler made of it: %#", async (fields, expected) => {
    expect(await resultOf(fields)).toMatchObject(expected);
  });

  test("that times out is aborted, and its outcome is unknown unless it is idempotent", async () => {
    const signals = [];
    const handler = (_, ctx) => new Promise(() => signals.push(ctx.abortSignal));
    expect(await resultOf({ handler, timeoutMs: 5 })).toMatchObject(error(/timed out.*outcome is unknown/));
    expect(await resultOf({ handler, timeoutMs: 5, idempotent: true })).toMatchObject(error(/after 5 ms\.$/));
    expect(signals.map((signal) => signal.aborted)).toEqual([true, true]);
  });

  test("is retried under one idempotency key", async () => {
    const keys = [];
    const handler = (_, ctx) => (keys.push(ctx.idempotencyKey) < 2 ? Promise.reject(new Error("busy")) : "through");
    expect((await resultOf({ handler, idempotent: true, retry: 1 })).text).toBe("through");
    expect(keys).toEqual(["task/turn1/call1", "task/turn1/call1"]);
  });

  test("sees the task's metadata and secrets, and reports progress", async () => {
    const handler = (_, ctx) => ctx.progress([ctx.userId, ctx.metadata, ctx.secrets, ctx.call.name]);
    const options = { use: [act({ handler })], script: [call("act"), "Done"], secrets: { KEY: "k" }, userId: "ann" };
    const task = await testTask({ prompt: "Go", metadata: { order: 7 } }, options);
    expect(task.progress).toEqual([["ann", { order: 7 }, { KEY: "k" }, "act"]]);
  });
});

describe("approval", () => {
  const schema = z.object({ amount: z.number().max(100) });
  const paying = (more, task) => {
    const handler = vi.fn(({ amount }) => `Paid ${amount}`);
    return calling({ schema, handler, ...more }, { amount: 80 }, task).then((task) => ({ task, handler }));
  };

  test.each([
    [{ approval: true }, {}, "paused"],
    [{ approval: async ({ amount }) => amount > 50 }, {}, "paused"],
    [{ approval: ({ amount }) => amount > 90 }, {}, "completed"],
    [{ approval: () => false }, { approve_tools: ["act"] }, "paused"],
    [{ name: "bank.pay" }, { approve_tools: ["bank__pay"] }, "paused"],
  ])("is asked for by the action or the task: %#", async (fields, spec, status) => {
    const { task, handler } = await paying(fields, spec);
    expect([task.status, handler.mock.calls.length]).toEqual([status, status === "paused" ? 0 : 1]);
  });

  test("that cannot be decided keeps the call from running", async () => {
    const { task, handler } = await paying({ approval: () => Promise.reject(new Error("no limits")) });
    expect(task.results[0]).toMatchObject(error(/did not run: no limits/));
    expect(handler).not.toHaveBeenCalled();
  });

  test.each([
    [{ approve: true }, /^Paid 80$/, 1],
    [{ approve: true, arguments: { amount: 5 } }, /changed its arguments.*\nPaid 5$/, 1],
    [{ approve: true, arguments: { amount: 500 } }, /Invalid arguments for act: amount/, 0],
    [{ approve: false, message: "Too much" }, /refused.*Too much/, 0],
    [{ message: "yes" }, /refused/, 0],
  ])("answered with %j", async (answer, text, runs) => {
    const { task, handler } = await paying({ approval: true });
    expect(task.pending).toMatchObject({ kind: "approval", tool: "act", arguments: { amount: 80 } });
    await task.resume(answer);
    expect(task.results[0].text).toMatch(text);
    expect([task.status, handler.mock.calls.length]).toEqual(["completed", runs]);
  });
});

describe("a context", () => {
  const counter = (actions, more = {}) =>
    context({
      type: "counter",
      schema: z.object({ name: z.string().optional() }),
      key: (args) => args.name,
      create: ({ id }) => ({ id, count: 0 }),
      instructions: ({ memory }) => `The count is ${memory.count}.`,
      actions,
      ...more,
    });
  const inCounter = (used, script, args = { name: "a" }) =>
    testTask({ prompt: "Go", context: { type: "counter", args } }, { use: [used], script });
  const add = (name, then, more = {}) => act({ name, handler: (_, ctx) => then(++ctx.memory.count), ...more });

  test("keeps memory from a call that returns, and none from one that throws", async () => {
    const actions = [add("add", String), add("fail", failure), add("throw", () => Promise.reject(new Error("no")))];
    const task = await inCounter(counter(actions), [call("add"), call("throw"), call("fail"), "Done"]);
    expect(task.memory).toEqual({ id: "counter:a", count: 2 });
    expect(task.requests.map(({ instructions }) => instructions.match(/\d/)[0])).toEqual(["0", "1", "1", "2"]);
  });

  test("loses no update of calls that could overlap, and none is kept from a failed try", async () => {
    const flaky = vi.fn(async (count) => count).mockRejectedValueOnce(new Error("busy"));
    const used = counter([add("add", flaky, { idempotent: true, retry: 1 })]);
    const task = await inCounter(used, [[call("add"), call("add"), call("add")], "Done"]);
    expect(task.memory.count).toBe(3);
  });

  test("checks `enabled` before each model call and again at the call", async () => {
    const once = add("once", String, { enabled: (ctx) => ctx.memory.count === 0 });
    const task = await inCounter(counter([once]), [[call("once"), call("once")], "Done"]);
    expect(task.requests.map(({ tools }) => tools.includes("once"))).toEqual([true, false]);
    expect(task.results).toMatchObject([{ text: "1" }, error(/not available now/)]);
  });

  test("limits the steps of tasks that set no limit", async () => {
    const task = await inCounter(counter([add("add", String)], { maxSteps: 2 }), () => call("add"));
    expect([task.error.code, task.memory.count]).toEqual(["max_steps", 2]);
  });

  test("refuses args that do not match or give no key", async () => {
    await expect(inCounter(counter([]), [], { name: 1 })).rejects.toThrow(/context\.args: name: /);
    await expect(inCounter(counter([]), [], {})).rejects.toThrow(/key\(\) must return a string/);
  });

  test("records an output, and shows the model nothing of what its handler returned", async () => {
    const post = output({ ...base, name: "post", schema: z.object({ text: z.string() }) });
    const task = await inCounter(counter([], { outputs: [post] }), [call("post", { text: "Hi" }), "Done"]);
    expect(task.results).toEqual([
      { name: "post", text: "Sent.", details: { output: { text: "Hi" } }, isError: false },
    ]);
  });
});

describe("testTask", () => {
  test("follows a question to a checked output", async () => {
    const script = [call("ask_user", { question: "How many?" }), call("finish", { summary: "Three", output: 3 })];
    const task = await testTask({ prompt: "Count", output_schema: { type: "number" } }, { script });
    expect(task.pending.question).toBe("How many?");
    await task.resume({ message: "3" });
    expect([task.status, task.result, task.output, task.pending]).toEqual(["completed", "Three", 3, null]);
    await expect(task.resume({ message: "4" })).rejects.toThrow(/not waiting/);
  });

  test.each([
    [{ prompt: "Go" }, /no reply for model call 1/],
    [{ prompt: "Go", tools: ["refund"] }, /tool "refund": add it to "use"/],
    [{ promt: "Go" }, /promt/],
  ])("says what is wrong with a test: %j", (fields, message) =>
    expect(testTask(fields, { script: [] })).rejects.toThrow(message),
  );
});
