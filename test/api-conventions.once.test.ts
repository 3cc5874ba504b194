import { task, taskInput } from "@taskherd/contract/tasks";
import { expect, test } from "vitest";
import { startApp } from "#harness";

test("lists that are read whole take limit, cursor and NDJSON like any other", async () => {
  const stack = await startApp({ script: "done" });
  const { client } = stack;
  for (const name of ["a", "b", "c"]) {
    await client.skills.create({ content: `---\nname: ${name}\ndescription: Does ${name}.\n---\nDo it.` });
    await client.secrets.set(name.toUpperCase(), `the value of ${name}`);
    await client.providers.create({ id: name, protocol: "openai-chat", base_url: stack.model.url });
    await client.workspace.write(name, "text");
    await client.queues.pause(name);
    await client.tasks.run({ prompt: "go", metadata: { team: name } });
  }
  const lists = ["skills", "secrets", "providers", "workspace", "queues", "tools"].map((name) => `/v1/${name}?`);
  for (const path of [...lists, "/v1/usage?group_by=metadata.team&"]) {
    const { data } = (await stack.request("GET", path)).body;
    const pages = [];
    for (let cursor = ""; cursor !== null; cursor = pages.at(-1).next_cursor)
      pages.push((await stack.request("GET", `${path}limit=2&cursor=${cursor}`)).body);
    expect([path, pages[0].data.length, pages.flatMap((page) => page.data)]).toEqual([path, 2, data]);
    const lines = (await stack.request("GET", `${path}limit=1`, undefined, { accept: "application/x-ndjson" })).body;
    expect(lines.trim().split("\n").map(JSON.parse)).toEqual(data);
    expect((await stack.request("GET", `${path}cursor=x`)).status).toBe(400);
  }
  const workers = await stack.request("GET", "/v1/workers", undefined, { accept: "application/x-ndjson" });
  expect(JSON.parse(workers.body).status).toBe("live");

  for await (const { name } of client.secrets.list({ limit: 1 })) await client.secrets.delete(name);
  expect((await client.secrets.list()).data).toEqual([]);
});

test("a parameter or field that a route does not take is refused before it acts", async () => {
  const stack = await startApp();
  const { id } = await stack.client.tasks.create({ prompt: "go", queue: "idle" });
  const cases = [
    ["/v1/tasks/bulk?dry_run=true", { action: "cancel", filter: {} }, "dry_run"],
    [`/v1/tasks/${id}/cancel`, { children: false }, "children"],
    ["/v1/tasks?wait=30", { prompt: "go" }, "wait"],
  ] as const;
  for (const [path, body, field] of cases) {
    const answer = await stack.request("POST", path, body);
    expect([answer.status, answer.body.error?.message]).toEqual([400, `Unknown field "${field}".`]);
  }
  expect((await stack.client.tasks.list()).data).toMatchObject([{ id, status: "queued" }]);
  expect((await stack.request("GET", `/v1/tasks/${id}/events?cursor=`)).status).toBe(200);
  expect((await stack.request("POST", `/v1/tasks/${id}/cancel?user_id=all`, "")).status).toBe(200);
});

test("a bulk filter takes metadata as a list does, and a batch's key covers its length", async () => {
  const stack = await startApp();
  const tasks = ["red", "red", "blue"].map((team, n) => ({ prompt: "go", queue: "idle", metadata: { team, n } }));
  const statuses = [];
  for (const sent of [tasks, tasks, tasks.slice(0, 2), [...tasks, ...tasks]])
    statuses.push((await stack.request("POST", "/v1/tasks/batch", { tasks: sent }, { "idempotency-key": "k" })).status);
  expect(statuses).toEqual([201, 200, 409, 409]);
  const count = async (filter) =>
    (await stack.request("POST", "/v1/tasks/bulk", { action: "cancel", filter, dry_run: true })).body.count;
  expect(await count({ "metadata.team": "red" })).toBe(2);
  expect(await count({ "metadata.team": "red", metadata: { n: 0 } })).toBe(1);
});

test("a time may be spelt in any clear way, and comes back in UTC", async () => {
  const stack = await startApp();
  const startOf = async (run_at) => (await stack.request("POST", "/v1/tasks", { prompt: "go", run_at })).body;
  const spellings = [
    "2090-01-31T11:00:00+02:00",
    "2090-01-31T09:00Z",
    "2090-01-31 09:00:00+00",
    "2090-01-31t04:00-0500",
    " 2090-01-31 09:00 UTC",
  ];
  for (const spelling of spellings) expect((await startOf(spelling)).run_at).toMatch(/^2090-01-31T09:00:00(\.000)?Z$/);
  for (const unclear of ["2090-01-31T09:00:00", "2090-01-31", "2090-02-30T09:00:00+01:00"])
    expect((await startOf(unclear)).error.message).toContain("run_at: expected a time");
  const total = async (query) => (await stack.request("GET", `/v1/tasks/stats?${query}`)).body.total;
  expect(await total("created_after=2020-01-01&created_before=2090-01-01T00:00:00+00:00")).toBe(spellings.length);
  expect(await total("created_before=2020-01-01")).toBe(0);
  const { paths } = (await stack.request("GET", "/openapi.json")).body;
  const fieldsOf = (path) => paths[path].post.requestBody.content["application/json"].schema.properties;
  expect(fieldsOf("/v1/tasks").run_at.format).toBe("date-time");
  expect(fieldsOf("/v1/tasks/bulk").filter.properties).toHaveProperty("status");
});

test("every creating POST gives its first object again for the same key, and 409 for another body", async () => {
  const stack = await startApp({ script: "done" });
  const { id, user_id } = await stack.client.tasks.run({ prompt: "go" });
  const job = { name: "a", schedule: "0 0 1 1 *", prompt: "go" };
  const cronjob = await stack.client.cronjobs.create(job);
  const skill = (name) => ({ content: `---\nname: ${name}\ndescription: Does it.\n---\nDo it.` });
  const provider = { id: "a", protocol: "ollama", base_url: stack.model.url };
  const routes = [
    ["tasks", { prompt: "a" }, { prompt: "b" }],
    [`tasks/${id}/fork`, undefined, { message: "b" }],
    [`tasks/${id}/tokens`, undefined, { expires_in_seconds: 5 }],
    ["cronjobs", job, { ...job, name: "b" }],
    [`cronjobs/${cronjob.id}/run`],
    ["reminders", { message: "a", in_seconds: 999 }, { message: "b", in_seconds: 999 }],
    ["chat", { message: "a" }, { message: "b" }],
    ["skills", skill("a"), skill("b")],
    ["users", { name: "a" }, { name: "b" }],
    [`users/${user_id}/keys`, undefined, { scope: "read" }],
    ["providers", provider, { ...provider, id: "b" }],
  ] as const;
  const identity = ({ body }) => body.id ?? body.token ?? body.task_id;
  for (const [path, body, other] of routes) {
    const post = (sent) => stack.request("POST", `/v1/${path}`, sent, { "idempotency-key": path });
    const [first, second] = await Promise.all([post(body), post(body)]);
    expect([path, [first.status, second.status].sort(), identity(second)]).toEqual([path, [200, 201], identity(first)]);
    if (other) expect([path, (await post(other)).status]).toEqual([path, 409]);
  }
});

test("a task shows null for what was not given, and a null in a request counts as not given", async () => {
  const stack = await startApp({ script: "ok" });
  const { tasks } = stack.client;
  const post = (path, body, headers?) => stack.request("POST", `/v1/${path}`, body, headers);
  const fields = Object.keys(taskInput.shape);
  const nulls = Object.fromEntries(fields.map((field) => [field, null]));
  const once = { "idempotency-key": "k" };
  const first = await post("tasks", { ...nulls, prompt: "go" }, once);
  const defaults = { queue: "default", priority: 0, max_steps: 500, max_duration_seconds: 3600 };
  expect(task.strict().parse(first.body)).toMatchObject({ ...nulls, ...defaults, prompt: "go" });
  expect((await post("tasks", { prompt: "go" }, once)).status).toBe(200);

  const ended = await tasks.wait(first.body.id);
  const again = Object.fromEntries(fields.map((field) => [field, ended[field]]));
  const nested = { ...again, model_options: { seed: 1, top_p: null }, metadata: { mine: null }, idempotency_key: null };
  const [copy] = (await post("tasks/batch", { tasks: [nested] })).body.data;
  expect([copy.model_options, copy.metadata]).toEqual([{ seed: 1 }, { mine: null }]);
  expect((await post(`tasks/${ended.id}/fork`, { message: null, max_steps: null })).body.max_steps).toBe(500);

  const job = { name: "n", schedule: "@yearly", prompt: "p", timezone: "Asia/Tokyo", task: { model: null } };
  const { id } = (await post("cronjobs", job)).body;
  const patched = (await stack.request("PATCH", `/v1/cronjobs/${id}`, { name: null, timezone: null })).body;
  expect([patched.name, patched.timezone, patched.task]).toEqual(["n", null, {}]);

  for (const [path, body, message] of [
    ["tasks", nulls, "prompt: required"],
    ["tasks", { prompt: "go", nmae: null }, 'Unknown field "nmae"'],
    ["tasks", { prompt: "go", tools: [null] }, "tools.0"],
    ["tasks", { prompt: "go", concurrency: { key: null, limit: 1 } }, "concurrency.key"],
    ["tasks/bulk", { action: "delete", filter: { parent_id: null } }, "filter.parent_id"],
  ])
    expect((await post(path, body)).body.error.message).toContain(message);
});
