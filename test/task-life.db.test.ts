import { once } from "node:events";
import { action } from "taskherd";
import { expect, test } from "vitest";
import { z } from "zod";
import { call, calls, latch, startApp, until } from "#harness";

const tool = (name, handler, more = {}) =>
  action({ name, description: "A test action.", schema: z.object({}), handler, ...more });
const typesOf = (events) => events.map(({ type }) => type);
const never = () => new Promise(() => {});

test("a cancel beats an answer that is still on its way, and comes too late after it", async () => {
  const stack = await startApp({ script: ({ prompt }) => (prompt.includes("held") ? undefined : "done") });
  const held = await stack.client.tasks.create({ prompt: "held" });
  const { response } = await stack.model.request();
  const hungUp = once(response, "close");
  expect((await stack.client.tasks.cancel(held.id)).status).toBe("cancelled");
  stack.model.send(response, "too late");
  await hungUp;
  await until(() => stack.launched[0].worker.slots().busy === 0);
  expect(typesOf(await stack.events(held.id))).toEqual(["task.started", "task.cancelled"]);

  const quick = await stack.client.tasks.run({ prompt: "quick" });
  expect((await stack.request("POST", `/v1/tasks/${quick.id}/cancel`)).status).toBe(409);
  expect((await stack.client.tasks.get(quick.id)).status).toBe("completed");
});

test("a cancel aborts the running tool", async () => {
  const started = latch<AbortSignal>();
  const stack = await startApp({
    script: call("hang"),
    actions: [tool("hang", (_, ctx) => never(started.open(ctx.abortSignal)))],
  });
  const { id } = await stack.client.tasks.create({ prompt: "go" });
  const signal = await started.opened;
  await stack.client.tasks.cancel(id);
  expect(signal.aborted).toBe(true);
});

test("a call before a question is not repeated after the answer, and the reasoning comes back but stays private", async () => {
  let sent = 0;
  const tool_calls = [
    { index: 0, id: "c1", function: { name: "mail", arguments: "" } },
    { index: 1, id: "c2", function: { name: "ask_user", arguments: '{"question":"Which region?"}' } },
  ];
  const stack = await startApp({
    actions: [tool("mail", () => `sent ${++sent}`)],
    script: [
      {
        deltas: [{ reasoning_content: "Check the " }, { reasoning_content: "folder." }, { tool_calls }],
        finish: "tool_calls",
      },
      "done",
    ],
  });
  const done = await stack.client.tasks.run({ prompt: "go" }, { onPause: () => ({ message: "north" }) });
  const { results, messages } = stack.model.requests[1];
  expect(results).toEqual(["sent 1", "north"]);
  expect(messages[2]).toMatchObject({
    reasoning_content: "Check the folder.",
    tool_calls: [{ function: { arguments: "{}" } }, {}],
  });
  expect(JSON.stringify(done)).not.toContain("folder");
});

test("calls without ids, calls that share an index and cut-off arguments all get their own result", async () => {
  const read = (path, more) => ({ ...more, function: { name: "read_file", arguments: JSON.stringify({ path }) } });
  const cut = { index: 0, id: "w", function: { name: "write_file", arguments: '{"path":"a.txt","content":"first li' } };
  const stack = await startApp({
    script: [
      calls(call("write_file", { path: "a.txt", content: "A" }), call("write_file", { path: "b.txt", content: "B" })),
      { deltas: [{ tool_calls: [cut] }], finish: "length" },
      {
        deltas: [
          { tool_calls: [read("a.txt", { index: 0, id: "k1" })] },
          { tool_calls: [read("b.txt", { index: 0, id: "k2" })] },
        ],
        finish: "tool_calls",
      },
      { deltas: [{ tool_calls: [read("b.txt", { index: 0 }), read("a.txt", { index: 1 })] }], finish: "tool_calls" },
      call("ask_user", { question: "Go on?" }),
      "done",
    ],
  });
  await stack.client.tasks.run({ prompt: "go" }, { onPause: () => ({ message: "yes" }) });
  const [before, after] = stack.model.requests.slice(-2);
  expect(after.results.slice(2)).toEqual([expect.stringContaining("incomplete"), "A", "B", "B", "A", "yes"]);
  expect(after.messages.slice(0, before.messages.length)).toEqual(before.messages);
});

test("of twenty answers at once, one wins", async () => {
  const stack = await startApp({ script: [call("ask_user", { question: "Which?" }), "done"] });
  const other = stack.setup === "embedded" ? stack.url : (await stack.launch("api", { env: { PORT: "0" } })).url;
  const { id } = await stack.client.tasks.run({ prompt: "go" });
  const answers = await Promise.all(
    Array.from({ length: 20 }, (_, n) =>
      stack.request("POST", `${n % 2 ? other : stack.url}/v1/tasks/${id}/resume`, { message: `a${n}` }),
    ),
  );
  expect(answers.map(({ status }) => status).sort()).toEqual([200, ...Array(19).fill(409)]);
  await stack.client.tasks.wait(id);
  expect(stack.model.requests.map(({ results }) => results)).toEqual([
    [],
    [`a${answers.findIndex(({ status }) => status === 200)}`],
  ]);
});

test("a steer reaches the model even when it lands just as the task would end", async () => {
  const stack = await startApp({ script: [undefined, ({ messages }) => `heard: ${messages.at(-1).content}`] });
  const { id } = await stack.client.tasks.create({ prompt: "go" });
  const { response } = await stack.model.request();
  await stack.client.tasks.steer(id, "use metric units");
  stack.model.send(response, "done");
  expect((await stack.client.tasks.wait(id)).result).toContain("use metric units");
  expect((await stack.request("POST", `/v1/tasks/${id}/messages`, { message: "more" })).status).toBe(409);
});

test("time in the queue and time paused do not count toward the maximum duration", async () => {
  const stack = await startApp({
    env: { TASKHERD_CONCURRENCY: "1" },
    script: ({ prompt, turn }) =>
      prompt.includes("first") ? undefined : [call("ask_user", { question: "Well?" }), "done"][turn],
  });
  const first = await stack.client.tasks.create({ prompt: "first" });
  const { response } = await stack.model.request();
  const second = await stack.client.tasks.create({ prompt: "second", max_duration_seconds: 60 });
  await stack.advanceClock(300_000);
  stack.model.send(response, "done");
  const done = await stack.client.tasks.wait(second.id, {
    onPause: () => stack.advanceClock(300_000).then(() => ({ message: "go" })),
  });
  expect(done.status).toBe("completed");
  expect(done.running_ms).toBeLessThan(60_000);
  expect((await stack.client.tasks.get(first.id)).running_ms).toBeGreaterThan(300_000);
});

test("running time adds up over claims, and the limit waits for no handler", async () => {
  const stack = await startApp({
    actions: [tool("slow", () => stack.advanceClock(59_800)), tool("deaf", never)],
    script: [call("slow"), call("ask_user", { question: "Well?" }), call("deaf")],
  });
  const done = await stack.client.tasks.run(
    { prompt: "go", max_duration_seconds: 62 },
    { onPause: () => ({ message: "go" }) },
  );
  expect(done).toMatchObject({ status: "failed", error: { code: "max_duration" } });
  await until(() => stack.launched[0].worker.slots().busy === 0);
});

test("an endless stream of empty deltas is dropped and tried again, until the task's time is up", async () => {
  const stack = await startApp({
    script: ({ response }) => {
      response.writeHead(200, { "content-type": "text/event-stream" });
      const timer = setInterval(() => response.write('data: {"choices":[{"delta":{}}]}\n\n'), 20);
      response.on("close", () => clearInterval(timer));
    },
  });
  stack.core.config.providers[0].idle_timeout_seconds = 0.2;
  const { id } = await stack.client.tasks.create({ prompt: "go" });
  expect((await stack.event(id, "model.retried")).data.error.message).toContain("nothing new");
  await stack.model.request(1);
  await stack.client.tasks.cancel(id);
  const done = await stack.client.tasks.run({ prompt: "go", max_duration_seconds: 1 });
  expect(done.error.code).toBe("max_duration");
  await until(() => stack.model.requests.every(({ response }) => response.destroyed));
});

test.each([
  ["20", 20],
  [undefined, 45],
])("a 429 with Retry-After (%s) suspends the task until then", async (header, seconds) => {
  const refusal = () => ({
    status: 429,
    headers: { "retry-after": header ?? new Date(Date.now() + 46_000).toUTCString() },
  });
  const stack = await startApp({ script: () => (stack.model.requests.length === 1 ? refusal() : "done") });
  const { id, created_at } = await stack.client.tasks.create({ prompt: "go" });
  const { waiting_on } = (await stack.event(id, "task.waiting")).data;
  expect(waiting_on.kind).toBe("provider");
  expect(Date.parse(waiting_on.until) - Date.parse(created_at)).toBeGreaterThanOrEqual(seconds * 1000);
  expect(stack.model.requests).toHaveLength(1);
  await stack.advanceClock((seconds + 5) * 1000);
  expect((await stack.client.tasks.wait(id)).result).toBe("done");
});

test("a task that is cancelled during a back-off makes no further request", async () => {
  const stack = await startApp({
    script: ({ prompt }) => (prompt.includes("refused") ? { status: 429, headers: { "retry-after": "20" } } : "done"),
  });
  const { id } = await stack.client.tasks.create({ prompt: "refused" });
  await stack.event(id, "task.waiting");
  await stack.client.tasks.cancel(id);
  await stack.advanceClock(60_000);
  await stack.client.tasks.run({ prompt: "another" });
  expect(stack.model.requests.filter(({ prompt }) => prompt.includes("refused"))).toHaveLength(1);
});

test("characters that Postgres refuses become U+FFFD, in prompts, results and errors", async () => {
  const stack = await startApp({
    actions: [tool("binary", () => "ab\0cd\ud800")],
    script: ({ prompt, turn }) =>
      prompt.includes("fail")
        ? { status: 400, body: { error: { message: "bad\0byte" } } }
        : [call("binary"), "done"][turn],
  });
  const done = await stack.client.tasks.run({ prompt: "a\0b", metadata: { "k\0": "😀" } });
  expect(done).toMatchObject({ status: "completed", prompt: "a\uFFFDb", metadata: { "k\uFFFD": "😀" } });
  expect(stack.model.requests[1].results).toEqual(["ab\uFFFDcd\uFFFD"]);
  const failed = await stack.client.tasks.run({ prompt: "fail" });
  expect(failed.error).toEqual({ code: "provider_error", message: expect.stringContaining("bad\uFFFDbyte") });
});

test("a task starts at its run_at, and an unanswered question times out", async () => {
  const stack = await startApp({ script: [call("ask_user", { question: "Anyone?" }), ({ results }) => results[0]] });
  const run_at = new Date(Date.now() + 3_600_000).toISOString();
  const task = await stack.client.tasks.create({ prompt: "go", run_at, pause_timeout_seconds: 600 });
  expect(task).toMatchObject({ status: "waiting", waiting_on: { kind: "time", until: run_at } });
  await stack.advanceClock(3_600_000);
  const paused = await stack.client.tasks.wait(task.id);
  expect(paused.started_at >= run_at).toBe(true);
  await stack.advanceClock(600_000);
  expect((await stack.event(task.id, "task.completed")).data.result).toContain("Nobody answered");
});

test("higher priorities go first, and one user's backlog does not hold up another's task", async () => {
  const stack = await startApp({ env: { TASKHERD_CONCURRENCY: "1" } });
  await stack.request("POST", "/v1/queues/default/pause");
  const backlog = await stack.client.tasks.createMany(Array.from({ length: 6 }, (_, n) => ({ prompt: `backlog${n}` })));
  const last = await stack.client.tasks.create({ prompt: "low", priority: -1 });
  await stack.client.tasks.create({ prompt: "urgent", priority: 5 });
  await stack.request("POST", "/v1/tasks", { prompt: "other" }, { "taskherd-user": "someone" });
  const queues = (await stack.request("GET", "/v1/queues")).body.data;
  expect(queues.find(({ name }) => name === "default")).toMatchObject({ paused: true, ready: 9, running: 0 });
  await stack.request("POST", "/v1/queues/default/resume");
  await stack.client.tasks.wait(last.id);
  const order = stack.model.requests.map(({ prompt }) => /backlog\d|low|urgent|other/.exec(prompt)[0]);
  expect(order).toEqual([
    "urgent",
    "backlog0",
    "backlog1",
    "other",
    ...backlog.slice(2).map(({ prompt }) => prompt),
    "low",
  ]);
});

test("started tasks go on in the order in which they woke, whatever their age", async () => {
  const stack = await startApp({
    env: { TASKHERD_CONCURRENCY: "1" },
    script: [call("ask_user", { question: "Well?" }), "done"],
  });
  const { tasks, queues } = stack.client;
  const [older, newer] = [await tasks.run({ prompt: "go" }), await tasks.run({ prompt: "go" })];
  await queues.pause("default");
  await tasks.resume(newer.id, { message: "newer" });
  await stack.advanceClock(1);
  await tasks.resume(older.id, { message: "older" });
  await queues.resume("default");
  await Promise.all([older, newer].map(({ id }) => tasks.wait(id)));
  expect(stack.model.requests.flatMap(({ results }) => results)).toEqual(["newer", "older"]);
});
