import { DatabaseUnavailable } from "@taskherd/core/db/errors";
import { expect, type MockInstance, test, vi } from "vitest";
import { call, latch, startApp, until } from "#harness";
import { member } from "#harness/users";

/** The scripted model reports 100 tokens in and 10 out, which makes a cent a call. */
const CENT = { id: "scripted", price: { input: 50, output: 500 } };
const endless = ({ turn }) => call("write_file", { path: `${turn}.txt`, content: "x".repeat(turn + 1) });

async function pricedApp(options) {
  const stack = await startApp(options);
  await stack.client.providers.update("openai", { models: [CENT] });
  return Object.assign(stack, {
    total: async () => (await stack.request("GET", "/v1/usage")).body.data[0],
    count: async (status) => (await stack.sql("select count(*)::int as n from tasks where status = $1", [status]))[0].n,
  });
}

test("a task stops at its cost or token limit, which its descendants share and a fork starts afresh", async () => {
  const stack = await pricedApp({ script: endless });
  const { tasks } = stack.client;
  const dear = await tasks.run({ prompt: "Go", max_cost_usd: 0.1 });
  expect(dear).toMatchObject({ status: "failed", steps: 10, error: { code: "budget_exceeded" } });
  expect(dear.error.message).toContain("$0.1 of $0.1 (max_cost_usd)");
  const fork = await tasks.wait((await tasks.fork(dear.id, { max_cost_usd: 0.02 })).id);
  expect(fork).toMatchObject({ usage: { cost_usd: 0.02 }, error: { code: "budget_exceeded" } });
  const wordy = await tasks.run({ prompt: "Go", model: "openai:unpriced", max_total_tokens: 300 });
  expect([wordy.steps, wordy.error.message]).toEqual([3, expect.stringContaining("330 of 300 tokens")]);

  for (const limit of [{ max_cost_usd: 1 }, { budget: { key: "b", max_cost_usd: 1 } }]) {
    const refused = await stack.request("POST", "/v1/tasks", { prompt: "Go", fallback_models: ["openai:x"], ...limit });
    expect([refused.status, refused.body.error.message]).toEqual([400, expect.stringContaining("no known price")]);
  }

  stack.model.requests = [];
  const bothAsked = latch();
  stack.model.script = (seen) => {
    if (seen.prompt.includes("grandchild")) return bothAsked.opened.then(() => endless(seen));
    const prompt = seen.prompt.includes("child") ? "grandchild" : "child";
    if (seen.turn === 0) return call("create_task", { prompt, name: prompt });
    return call("ask_user", { question: "Go on?" });
  };
  const root = await tasks.run({ prompt: "root", max_cost_usd: 0.2 });
  await until(async () => (await stack.count("paused")) === 2);
  bothAsked.open();
  const failed = await until(async () => (await tasks.list({ trigger: "agent", status: "failed" })).data[0]);
  expect(failed).toMatchObject({ name: "grandchild", error: { message: expect.stringContaining(root.id) } });
  await tasks.resume(root.id, { message: "yes" });
  expect((await tasks.wait(root.id)).error.code).toBe("budget_exceeded");
  expect(stack.model.requests).toHaveLength(20);
});

test("500 tasks pass their budget by no more than the calls in flight, and raising it wakes them", async () => {
  const SLOTS = 20;
  const stack = await pricedApp({ env: { TASKHERD_CONCURRENCY: String(SLOTS) } });
  const { tasks, budgets } = stack.client;
  const key = "night/shift";
  const input = { prompt: "Go", tools: [], budget: { key, max_cost_usd: 1 } };
  await expect(budgets.get(key)).rejects.toMatchObject({ status: 404 });
  const batch = (await stack.request("POST", "/v1/tasks/batch", { tasks: Array(500).fill(input) })).body.data;
  await until(async () => (await stack.count("waiting")) + (await stack.count("completed")) === 500);
  const calls = stack.model.requests.length;
  expect(calls).toBeGreaterThanOrEqual(100);
  expect(calls).toBeLessThan(100 + SLOTS);
  expect(await budgets.get(key)).toEqual({ key, max_cost_usd: 1, spent_usd: calls / 100 });
  expect((await tasks.get(batch.at(-1).id)).waiting_on).toMatchObject({ kind: "budget" });
  await until(() => stack.launched[0].worker.slots().busy === 0);

  await budgets.update(key, { max_cost_usd: 0.5 });
  expect(await stack.count("waiting")).toBe(500 - calls);
  await budgets.update(key, { max_cost_usd: 10 });
  await until(async () => (await stack.count("completed")) === 500);

  await tasks.wait((await tasks.fork(batch[0].id, { message: "Again" })).id);
  await stack.request("POST", "/v1/tasks/bulk", { action: "delete", filter: { status: "completed" } });
  expect(await stack.count("completed")).toBe(0);
  expect(stack.model.requests).toHaveLength(501);
  expect(await stack.total()).toMatchObject({ calls: 501, input_tokens: 50_100, cost_usd: 5.01 });
  expect(await budgets.get(key)).toEqual({ key, max_cost_usd: 10, spent_usd: 5.01 });
});

test("a reply is paid for once if its claim is gone or its commit is unclear, and a task with no limit asks nothing", async () => {
  const answer = latch();
  const stack = await pricedApp({ script: () => answer.opened.then(() => "late") });
  const paid = latch();
  const query = stack.core.run;
  // A worker that saw in its regular check that the claim is gone would hang up before the reply.
  vi.spyOn(stack.core, "run").mockImplementation(async (statement, values) => {
    const rows = await query(statement, values);
    if (statement.name === "held_tasks" && stack.model.requests.length > 0) await paid.opened;
    return rows;
  });
  stack.defer(paid.open);
  const { id } = await stack.client.tasks.create({ prompt: "Go", budget: { key: "b", max_cost_usd: 1 } });
  await stack.model.request();
  // A cancel of which the worker has not heard yet.
  await stack.sql("update tasks set status = 'cancelled', epoch = epoch + 1, worker_id = null where id = $1", [id]);
  answer.open();
  await until(async () => (await stack.total()).calls === 1);
  paid.open();
  expect((await stack.client.budgets.get("b")).spent_usd).toBe(0.01);
  expect((await stack.events(id)).map(({ type }) => type)).toEqual(["task.started"]);

  const { database } = stack.core;
  const transaction = database.transaction.bind(database);
  let lostAnswers = 0;
  vi.spyOn(database, "transaction").mockImplementation(async (work) => {
    let run: MockInstance;
    const result = await transaction((queries) => {
      run = vi.spyOn(queries, "run");
      return work(queries);
    });
    const charged = run.mock.calls.some(([{ name }]) => name === "charge");
    if (charged && lostAnswers++ === 0) throw new DatabaseUnavailable("The answer to a commit was lost");
    return result;
  });
  await stack.client.tasks.run({ prompt: "Go", budget: { key: "b", max_cost_usd: 1 } });
  await until(() => stack.launched[0].worker.slots().busy === 0);
  expect([lostAnswers, (await stack.total()).calls]).toEqual([1, 2]);

  await stack.sql("drop table accounts, provider_paces, provider_loads, model_pauses");
  expect((await stack.client.tasks.run({ prompt: "Go" })).result).toBe("late");
});

test("a user's daily and monthly limits count earlier spending, and end with the period or a raise", async () => {
  const stack = await pricedApp({ script: endless });
  await stack.setClock("2040-03-30T12:00:00Z");
  const ada = await member(stack, "ada");
  const limit = (limits) => stack.client.users.update(ada.id, { limits });
  await ada.client.tasks.run({ prompt: "Go", max_steps: 2 });
  await limit({ max_cost_usd_per_day: 0.03, max_cost_usd_per_month: 0.07 });
  await expect(ada.client.tasks.create({ prompt: "Go", model: "openai:x" })).rejects.toThrow("no known price");
  const { id } = await ada.client.tasks.create({ prompt: "Go", max_steps: 10 });
  const waitsAfter = (steps) =>
    until(async () => {
      const task = await ada.client.tasks.get(id);
      return task.steps === steps && task.waiting_on;
    });
  expect(await waitsAfter(1)).toMatchObject({ kind: "budget", until: "2040-03-31T00:00:00.000Z" });
  expect((await stack.client.tasks.run({ prompt: "Go", max_steps: 1 })).steps).toBe(1);

  await stack.setClock("2040-03-31T00:00:01Z");
  expect((await waitsAfter(4)).detail).toContain("$0.03 of $0.03 (max_cost_usd_per_day)");
  await limit({ max_cost_usd_per_day: null });
  expect((await waitsAfter(5)).detail).toContain("$0.07 of $0.07 (max_cost_usd_per_month)");
  await stack.setClock("2040-04-01T00:00:01Z");
  expect((await ada.client.tasks.wait(id)).error.code).toBe("max_steps");

  const calls = async (client, query) => (await client.usage(query)).data.map((row) => row.calls);
  expect(await calls(ada.client, { group_by: "user" })).toEqual([12]);
  expect(await calls(stack.client, { group_by: "user" })).toEqual([12, 1]);
  expect(await calls(stack.client, {})).toEqual([1]);
  await stack.client.tasks.run({ prompt: "Go", max_steps: 1, budget: { key: "b", max_cost_usd: 1 } });
  await expect(ada.client.budgets.update("b", { max_cost_usd: 9 })).rejects.toMatchObject({ status: 404 });
  await stack.setClock("2040-09-01T00:00:00Z");
  await until(async () => (await stack.sql("select kind from accounts")).length === 1);
  expect(await stack.client.budgets.get("b")).toEqual({ key: "b", max_cost_usd: 1, spent_usd: 0.01 });
});

test("max_running applies to the tasks that a user already has, when it is set, raised and lifted", async () => {
  const answer = latch();
  const stack = await startApp({ script: () => answer.opened.then(() => "done") });
  const ada = await member(stack, "ada");
  const count = async (status) => (await ada.client.tasks.list({ status })).data.length;
  await stack.request("POST", "/v1/queues/default/pause", {});
  const tasks = [];
  for (let n = 0; n < 8; n++) tasks.push(await ada.client.tasks.create({ prompt: "Go" }));
  for (const [max_running, waiting] of [
    [5, 3],
    [2, 6],
    [4, 4],
    [null, 0],
  ]) {
    await stack.client.users.update(ada.id, { limits: { max_running } });
    expect(await count("waiting")).toBe(waiting);
    if (max_running !== 2) continue;
    await stack.request("POST", "/v1/queues/default/resume", {});
    await stack.model.request(1);
  }
  answer.open();
  for (const { id } of tasks) expect((await ada.client.tasks.wait(id)).status).toBe("completed");
  expect(await stack.sql("select * from permits")).toEqual([]);
});

test("a workflow waits for its budget, and a chat turn says which limit is spent", async () => {
  const stack = await pricedApp({ script: "hello" });
  const { tasks, budgets } = stack.client;
  const node = (name) => `  - { name: ${name}, uses: llm.call, with: { messages: [{ role: user, content: hi }] } }\n`;
  const workflow = `nodes:\n${node("a")}${node("b")}edges:\n  - { from: a, to: b }\n`;
  const { id, user_id } = await tasks.create({ workflow, budget: { key: "b", max_cost_usd: 0.01 } });
  expect((await stack.event(id, "task.waiting")).data.waiting_on.kind).toBe("budget");
  await budgets.update("b", { max_cost_usd: 1 });
  expect(await tasks.wait(id)).toMatchObject({ status: "completed", usage: { cost_usd: 0.02 } });

  await stack.client.users.update(user_id, { limits: { max_cost_usd_per_month: 0.02 } });
  const { task_id } = (await stack.request("POST", "/v1/chat", { message: "Hello" })).body;
  const { error } = await tasks.wait(task_id);
  expect(error).toEqual({ code: "budget_exceeded", message: expect.stringContaining("max_cost_usd_per_month") });
});
