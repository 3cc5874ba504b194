import { expect, test } from "vitest";
import { call, latch, startApp, until } from "#harness";

/** The scripted model reports 100 tokens in and 10 out, which makes a cent a call. */
const CENT = { id: "scripted", price: { input: 50, output: 500 } };
const endless = ({ turn }) => call("write_file", { path: `${turn}.txt`, content: "x".repeat(turn + 1) });

async function pricedApp(options) {
  const stack = await startApp(options);
  await stack.client.providers.update("openai", { models: [CENT] });
  const get = async (path) => (await stack.request("GET", path)).body;
  return Object.assign(stack, {
    total: async () => (await get("/v1/usage")).data[0],
    count: async (status) => (await get(`/v1/tasks?status=${status}&limit=500`)).data.length,
    reaches: (id, status) =>
      until(async () => {
        const task = await stack.client.tasks.get(id);
        return task.status === status && task;
      }),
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
  stack.model.script = (seen) => {
    if (seen.prompt.includes("grandchild")) return endless(seen);
    const prompt = seen.prompt.includes("child") ? "grandchild" : "child";
    if (seen.turn === 0) return call("create_task", { prompt, name: prompt });
    return call("ask_user", { question: "Go on?" });
  };
  const root = await tasks.run({ prompt: "root", max_cost_usd: 0.2 });
  const failed = await until(async () => (await tasks.list({ trigger: "agent", status: "failed" })).data[0]);
  expect(failed).toMatchObject({ name: "grandchild", error: { message: expect.stringContaining(root.id) } });
  await tasks.resume(root.id, { message: "yes" });
  expect((await tasks.wait(root.id)).error.code).toBe("budget_exceeded");
  // The child's second call can be in flight beside the grandchild's last.
  expect([20, 21]).toContain(stack.model.requests.length);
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
  expect(stack.launched[0].worker.slots().busy).toBe(0);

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

test("a reply that arrives after its claim is gone reaches the ledger and the budget, but not the journal", async () => {
  const answer = latch();
  const stack = await pricedApp({ script: () => answer.opened.then(() => "late") });
  const { id } = await stack.client.tasks.create({ prompt: "Go", budget: { key: "b", max_cost_usd: 1 } });
  await stack.model.request();
  // A cancel of which the worker has not heard yet.
  await stack.sql("update tasks set status = 'cancelled', epoch = epoch + 1, worker_id = null where id = $1", [id]);
  answer.open();
  await until(async () => (await stack.total()).calls === 1);
  expect((await stack.client.budgets.get("b")).spent_usd).toBe(0.01);
  expect((await stack.events(id)).map(({ type }) => type)).toEqual(["task.started"]);
});
