import { action } from "taskherd";
import { expect, test } from "vitest";
import { z } from "zod";
import { call, startStack } from "#harness";

test("an API shows, prices and judges the providers that only its workers were given", async () => {
  const stack = await startStack({ script: "done" });
  const { client } = stack;
  await stack.launch("worker");
  await stack.launch("api", { env: { OPENAI_API_KEY: "", OPENAI_BASE_URL: "", TASKHERD_MODEL: "" } });
  expect((await client.providers.list()).data).toMatchObject([
    { id: "openai", source: "environment", has_api_key: true },
  ]);
  expect((await client.health()).default_model).toBe("openai:scripted");
  expect(JSON.stringify(await stack.sql("select * from catalogues"))).not.toContain(stack.env.OPENAI_API_KEY);
  await expect(client.providers.test("openai")).rejects.toThrow("Only the workers have the key");

  const capped = { prompt: "go", max_cost_usd: 1 };
  await expect(client.tasks.create(capped)).rejects.toThrow("openai:scripted has no known price");
  await client.providers.update("openai", { models: [{ id: "scripted", price: { input: 10, output: 100 } }] });
  expect(await client.tasks.run(capped)).toMatchObject({ status: "completed", usage: { cost_usd: 0.002 } });
});

test("an API accepts the actions that only a worker has, as soon as that worker is up", async () => {
  const stack = await startStack({ script: [call("greet"), ({ results }) => results[0]] });
  await stack.launch("api");
  const input = { prompt: "go", tools: ["greet"] };
  await expect(stack.client.tasks.create(input)).rejects.toThrow('no tool named "greet"');
  const greet = action({ name: "greet", description: "Greets", schema: z.object({}), handler: () => "hello" });
  await stack.launch("worker", { actions: [greet] });
  expect((await stack.client.tasks.run(input)).result).toBe("hello");
});

test.each([
  ["no provider", false],
  ["another provider", true],
])("an API with %s accepts the models of its workers, and no others", async (_, hasOwn) => {
  const stack = await startStack({ script: "done" });
  const { tasks, settings, providers } = stack.client;
  const env = { OPENAI_API_KEY: "", OPENAI_BASE_URL: "", TASKHERD_MODEL: "" };
  await stack.launch("api", { env: hasOwn ? { ...env, ANTHROPIC_BASE_URL: stack.model.url } : env });
  const statusOf = async (fields) =>
    (await stack.request("POST", "/v1/tasks", { prompt: "go", queue: "idle", ...fields })).status;
  expect(await statusOf({ model: "openai:scripted" }), "before any worker").toBe(hasOwn ? 400 : 201);

  await stack.launch("worker");
  await expect(tasks.create({ prompt: "go", model: "nobody:x" })).rejects.toThrow(/^model: .*"nobody"/);
  expect((await tasks.run({ prompt: "go", model: "openai:scripted" })).result).toBe("done");
  expect(await statusOf({ fallback_models: ["openai", "nobody:x"] })).toBe(400);
  expect(await statusOf({ model: "anthropic:x" })).toBe(hasOwn ? 201 : 400);
  await expect(settings.update({ chat: { provider: "nobody:x" } })).rejects.toThrow("chat.provider: ");
  await settings.update({ chat: { provider: "openai:scripted" } });

  await providers.create({ id: "nobody", protocol: "openai-chat", base_url: stack.model.url });
  expect(await statusOf({ model: "nobody:x" })).toBe(201);
  await providers.delete("nobody");
  expect(await statusOf({ model: "nobody:x" })).toBe(400);
});

test("running processes go on when a newer version adds a column", async () => {
  const stack = await startStack({ script: [call("ask_user", { question: "Go on?" }), "done"] });
  await Promise.all([stack.launch("worker"), stack.launch("api")]);
  const { id } = await stack.client.tasks.run({ prompt: "go" });
  await stack.sql("alter table tasks add column newer int");
  expect((await stack.request("GET", `/v1/tasks/${id}`)).body.status).toBe("paused");
  await stack.client.tasks.resume(id, { message: "yes" });
  await stack.sql("alter table tasks add column newest int");
  await stack.client.tasks.wait(id);
  const second = await stack.client.tasks.run({ prompt: "again" });
  expect((await stack.request("POST", `/v1/tasks/${second.id}/cancel`)).body.status).toBe("cancelled");
  expect((await stack.events(id)).map(({ type }) => type)).not.toContain("task.recovered");
});
