import { expect, test, vi } from "vitest";
import { call, startApp } from "#harness";

test("an idempotency key makes one task, however many requests race, for as long as the task exists", async () => {
  const stack = await startApp();
  const post = (body) => stack.request("POST", "/v1/tasks", body, { "idempotency-key": "k" });
  const answers = await Promise.all(Array.from({ length: 10 }, () => post({ prompt: "a", name: "n" })));
  expect(answers.map(({ status }) => status).sort()).toEqual([...Array(9).fill(200), 201]);
  const { id } = answers[0].body;
  expect(new Set(answers.map(({ body }) => body.id))).toEqual(new Set([id]));
  const [reordered, other, bystander] = await Promise.all([
    post({ name: "n", prompt: "a" }),
    post({ prompt: "b" }),
    stack.request("POST", "/v1/tasks", { prompt: "c" }),
  ]);
  expect([reordered.status, other.status, bystander.status]).toEqual([200, 409, 201]);

  await stack.client.tasks.wait(id);
  expect((await stack.request("DELETE", `/v1/tasks/${id}`)).status).toBe(204);
  expect((await stack.request("GET", `/v1/tasks/${id}`)).status).toBe(404);
  expect(await stack.sql("select from journal where task_id = $1", [id])).toEqual([]);
  expect((await post({ prompt: "b" })).status).toBe(201);
});

test("a batch is all or none, keeps its order, and can be paged and exported", async () => {
  const stack = await startApp();
  const bad = await stack.request("POST", "/v1/tasks/batch", {
    tasks: [{ prompt: "a" }, { prompt: "b", tools: ["red_file"] }],
  });
  expect(bad.body.error.message).toMatch(/tasks\.1\.tools: .*Did you mean "read_file"/);
  const tasks = Array.from({ length: 7 }, (_, n) => ({
    prompt: `p${n}`,
    queue: "later",
    metadata: { odd: n % 2 === 1 },
    idempotency_key: `k${n}`,
  }));
  await stack.request("POST", "/v1/tasks/batch", { tasks: tasks.slice(0, 2) });
  const made = await stack.request("POST", "/v1/tasks/batch", { tasks });
  expect(made.body.data.map(({ prompt }) => prompt)).toEqual(tasks.map(({ prompt }) => prompt));

  const paged = [];
  for await (const { prompt } of stack.client.tasks.list({ limit: 3 })) paged.push(prompt);
  expect(paged).toEqual(tasks.map(({ prompt }) => prompt).reverse());
  const lines = await stack.request("GET", "/v1/tasks?metadata.odd=true&limit=1", undefined, {
    accept: "application/x-ndjson",
  });
  expect(
    lines.body
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line).prompt),
  ).toEqual(["p5", "p3", "p1"]);
});

test("events stream live, close when the task ends, and go on from Last-Event-ID", async () => {
  const stack = await startApp({
    script: [
      call("ask_user", { question: "Ready?" }),
      call("list_files", { path: "." }),
      { deltas: [{ content: "do" }, { content: "ne" }] },
    ],
  });
  const { id } = await stack.client.tasks.run({ prompt: "go" });
  // Once the task is resumed, the stream's next read of the journal takes until the task has ended.
  let ended: Promise<unknown>;
  const query = stack.core.run;
  vi.spyOn(stack.core, "run").mockImplementation(async (statement, values) => {
    if (statement.name === "read_journal") await ended;
    return query(statement, values);
  });
  const seen = [];
  for await (const event of stack.client.tasks.events(id)) {
    seen.push(event);
    if (event.type === "task.paused") ended = stack.client.tasks.wait(id, { onPause: () => ({ message: "yes" }) });
  }
  const stored = await stack.events(id);
  expect(seen.filter(({ seq }) => seq)).toEqual(stored);
  expect(seen.slice(-6)).toMatchObject([
    { type: "tool.started", data: { name: "list_files" } },
    { type: "tool.finished" },
    { type: "model.delta", data: { text: "do" } },
    { type: "model.delta", data: { text: "ne" } },
    { type: "model.replied" },
    { type: "task.completed" },
  ]);

  const from = (seq) =>
    stack.request("GET", `/v1/tasks/${id}/events`, undefined, {
      accept: "text/event-stream",
      "last-event-id": String(seq),
    });
  expect((await from(stored.length - 2)).body.match(/^id: \d+/gm)).toEqual([
    `id: ${stored.length - 1}`,
    `id: ${stored.length}`,
  ]);
  expect((await from(stored.length)).status).toBe(204);
});
