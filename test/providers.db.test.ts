import { expect, test } from "vitest";
import { call, startApp } from "#harness";

const KEY = "sk-saved-provider-key-123";
const small = { id: "small", description: "Cheap and quick", price: { input: 10, output: 100 } };

test("a saved provider is used, priced, tested, changed and removed, and its key is never shown", async () => {
  const stack = await startApp({ script: "OK" });
  const { providers, tasks } = stack.client;
  const input = { id: "acme", protocol: "openai-chat", base_url: stack.model.url, api_key: KEY, models: [small] };
  const post = (body, headers?) => stack.request("POST", "/v1/providers", body, headers);
  const once = { "idempotency-key": "first" };
  const created = await post(input, once);
  expect(created).toMatchObject({ status: 201, body: { has_api_key: true, source: "saved", enabled: true } });
  expect(await post(input, once)).toMatchObject({ status: 200, body: created.body });
  expect((await post({ ...input, id: "ACME" })).status).toBe(409);
  expect((await post({ ...input, id: "openai" })).body.error.message).toContain("PATCH /v1/providers/openai");
  expect((await post({ ...input, id: "b", protocol: "smoke" })).body.error.message).toContain("protocol");

  const task = await tasks.run({ prompt: "Hello", model: "acme" });
  expect(task.usage.cost_usd).toBeCloseTo(0.002);
  const [seen] = stack.model.requests;
  expect(seen.response.req.headers.authorization).toBe(`Bearer ${KEY}`);
  expect(seen.system).toMatch(/<available_providers>[^<]*acme:small: Cheap and quick/);

  expect(await providers.test("acme")).toMatchObject({ ok: true, model: "small", reply: "OK" });
  stack.model.script = { status: 401, body: { error: { message: `Wrong key ${KEY}` } } };
  const refused = await providers.test("acme");
  expect(refused).toMatchObject({ ok: false, error: expect.stringContaining("HTTP 401") });
  const shown = [refused, await providers.list(), await stack.sql("select * from providers"), stack.logs];
  expect(JSON.stringify(shown)).not.toContain(KEY);

  expect(await providers.update("acme", { name: "Acme" })).toMatchObject({ has_api_key: true, models: [small] });
  const cleared = await providers.update("acme", { api_key: null, name: null });
  expect([cleared.has_api_key, cleared.name]).toEqual([false, undefined]);
  await providers.delete("acme");
  await expect(providers.get("acme")).rejects.toMatchObject({ status: 404 });
  await expect(tasks.create({ prompt: "Hello", model: "acme" })).rejects.toMatchObject({ status: 400 });

  await expect(providers.delete("openai")).rejects.toMatchObject({ status: 409 });
  const amended = await providers.update("openai", { max_concurrency: 3 });
  expect(amended).toMatchObject({ source: "environment", has_api_key: true, max_concurrency: 3 });
  await providers.delete("openai");
  expect((await providers.get("openai")).max_concurrency).toBeUndefined();
});

test("usage is summed by model, day and metadata, and outlives its tasks", async () => {
  const stack = await startApp({ script: [call("list_files"), "done"] });
  const { providers, tasks } = stack.client;
  const usage = async (query = "") => (await stack.request("GET", `/v1/usage?${query}`)).body.data;
  expect(await usage()).toMatchObject([{ key: null, calls: 0, cost_usd: 0 }]);
  await providers.update("openai", { models: [small] });
  await stack.setClock("2040-03-01T23:50:00Z");
  const first = await tasks.run({ prompt: "One", model: "openai:small", metadata: { "team's name": "red" } });
  await stack.setClock("2040-03-02T00:10:00Z");
  await tasks.run({ prompt: "Two" });
  await tasks.delete(first.id);

  const priced = { calls: 2, input_tokens: 200, cached_tokens: 0, output_tokens: 20, cost_usd: 0.004 };
  const unpriced = { ...priced, cost_usd: null };
  const groups = (a, b) => [
    { ...priced, key: a },
    { ...unpriced, key: b },
  ];
  expect(await usage("group_by=model")).toEqual(groups("openai:small", "openai:scripted"));
  expect(await usage("group_by=day")).toEqual(groups("2040-03-01", "2040-03-02"));
  expect(await usage("group_by=metadata.team's name")).toEqual(groups("red", null));
  expect(await usage("group_by=user")).toMatchObject([{ key: first.user_id, calls: 4, cost_usd: 0.004 }]);
  expect(await usage("to=2040-03-02")).toMatchObject([priced]);
  expect(await usage("from=2040-03-02T01:00:00%2B01:00")).toMatchObject([unpriced]);
  expect((await stack.request("GET", "/v1/usage?from=2040-03-02&to=2040-03-01")).status).toBe(400);
  expect((await stack.request("GET", "/v1/usage?group_by=colour")).status).toBe(400);
});
