import { action } from "@taskherd/engine/actions/action";
import { expect, test } from "vitest";
import { z } from "zod";
import { call, latch, startApp, until } from "#harness";

const recorder = (name, log, handler = () => {}, traits = {}) =>
  action({
    name,
    description: name,
    schema: z.object({}),
    ...traits,
    async handler(_, ctx) {
      log.push(`${name} ${ctx.idempotencyKey}`);
      await handler();
      return "ok";
    },
  });

test("a fork repeats no call, has fresh limits and inherits no approval", async () => {
  const log = [];
  const stack = await startApp({
    actions: [recorder("pay", log, undefined, { approval: true })],
    script: [call("pay"), call("pay"), ({ messages }) => messages.at(-1).content],
  });
  const { tasks } = stack.client;
  const paused = await tasks.run({ prompt: "Pay twice", max_steps: 1, metadata: { order: 7 } });
  await expect(tasks.fork(paused.id)).rejects.toMatchObject({ status: 409 });
  const first = await tasks.wait(paused.id, { onPause: () => ({ approve: true }) });
  expect(first.error.code).toBe("max_steps");

  const fork = () => stack.request("POST", `/v1/tasks/${first.id}/fork`, { name: "again" }, { "idempotency-key": "k" });
  const [made, repeated] = [await fork(), await fork()];
  expect([made.status, repeated.status, repeated.body.id]).toEqual([201, 200, made.body.id]);
  expect((await tasks.list({ retried: true })).data).toMatchObject([{ id: first.id }]);
  await tasks.delete(first.id);
  const second = await tasks.wait(made.body.id);
  expect(second).toMatchObject({
    status: "paused",
    forked_from: first.id,
    attempt: 2,
    name: "again",
    metadata: { order: 7 },
  });
  expect([second.steps, second.usage.input_tokens, log.length]).toEqual([1, 100, 1]);
  expect(stack.model.requests[1].messages.at(-1).content).toContain(first.error.message);
  await tasks.cancel(second.id);

  const third = await tasks.wait((await tasks.fork(second.id, { message: "Only report" })).id);
  expect([third.result, log.length]).toEqual([expect.stringContaining("Only report"), 1]);
  const events = await stack.events(third.id);
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  expect(events.filter(({ type }) => /failed|cancelled|paused|completed/.test(type))).toEqual([events.at(-1)]);
  expect(await stack.sql("select sum(calls)::int as calls from usage")).toEqual([{ calls: 3 }]);
});

test("a workflow's fork retries a failed node, and asks about one that was cut off unless it is idempotent", async () => {
  const log = [];
  let broken = true;
  const hang = () => broken && latch().opened;
  const fail = () => broken && Promise.reject(new Error("down"));
  const stack = await startApp({
    actions: [
      recorder("first", log),
      recorder("flaky", log, fail),
      recorder("send", log, hang),
      recorder("put", log, hang, { idempotent: true }),
    ],
  });
  const { tasks } = stack.client;
  const start = (uses) => tasks.create({ workflow: `nodes: [{ name: a, uses: first }, { name: b, uses: ${uses} }]` });
  const [flaky, send, put] = await Promise.all(["flaky", "send", "put"].map(start));
  await until(() => log.length === 6);
  await Promise.all([tasks.wait(flaky.id), tasks.cancel(send.id), tasks.cancel(put.id)]);
  await expect(tasks.fork(flaky.id, { input: { a: 1 } })).rejects.toThrow("input: a fork goes on");
  broken = false;
  const forks = [];
  for (const { id } of [flaky, send, put]) forks.push(await tasks.wait((await tasks.fork(id)).id));
  expect(forks.map(({ status }) => status)).toEqual(["completed", "paused", "completed"]);
  expect(forks[1].pending.question).toContain("unknown");
  expect(log.slice(6)).toEqual([`flaky ${forks[0].id}/b`, `put ${put.id}/b`]);
});

test("bulk actions work through every match once, and stats and exports agree", async () => {
  const stack = await startApp({
    script: ({ prompt, turn, messages }) =>
      prompt.includes("bad") && messages.length < 3 && turn === 0 ? { status: 400 } : "ok",
  });
  const { tasks } = stack.client;
  const bulk = async (action, filter, more = {}) => (await tasks.bulk({ action, filter, ...more })).count;
  await tasks.createMany(Array.from({ length: 620 }, () => ({ prompt: "idle", queue: "idle", metadata: { run: 1 } })));
  const ran = await Promise.all(["good", "bad", "bad"].map((prompt) => tasks.run({ prompt, metadata: { run: 2 } })));
  const [one, two] = [{ metadata: { run: 1 } }, { metadata: { run: 2 } }];

  expect([await bulk("cancel", {}, { dry_run: true }), await bulk("delete", one)]).toEqual([620, 0]);
  const exported = await stack.request("GET", "/v1/tasks?status=queued", undefined, { accept: "application/x-ndjson" });
  expect(
    new Set(
      exported.body
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).id),
    ).size,
  ).toBe(620);
  await expect(bulk("cancel", { q: "" })).rejects.toMatchObject({ status: 400 });
  expect(await bulk("cancel", { q: "?" })).toBe(0);
  expect(await bulk("cancel", one)).toBe(620);
  const rivals = await Promise.all([bulk("retry", one), bulk("retry", one)]);
  expect(rivals[0] + rivals[1]).toBe(620);

  stack.model.script = "ok";
  expect([await bulk("retry", two), await bulk("retry", two)]).toEqual([2, 0]);
  await until(async () => (await tasks.stats(two)).counts.completed === 3);
  const stats = await tasks.stats({ by: "day", created_after: "2020-01-01T00:00:00Z" });
  expect(stats).toMatchObject({
    total: 1245,
    counts: { queued: 620, cancelled: 620, failed: 2, completed: 3, paused: 0 },
  });
  expect(stats.series.reduce((sum, { counts }) => sum + counts.queued, 0)).toBe(620);

  expect(await bulk("delete", { retried: true })).toBe(622);
  expect((await tasks.stats()).total).toBe(623);
  expect(await stack.sql("select from task_labels")).toHaveLength(623);
  await expect(tasks.get(ran[1].id)).rejects.toMatchObject({ status: 404 });
  expect(await stack.sql("select from journal where task_id = $1", [ran[1].id])).toEqual([]);
});

test("each filter picks its tasks, and retention removes those that ended long ago", async () => {
  const stack = await startApp({
    script: ({ prompt, turn }) => {
      if (prompt.includes("Delegate"))
        return turn ? call("ask_user", { question: "Go?" }) : call("create_task", { name: "child", prompt: "Help" });
      return prompt.includes("Break") ? { status: 400 } : "ok";
    },
  });
  const { tasks } = stack.client;
  const parent = await tasks.run({ name: "parent", prompt: "Delegate" });
  await until(async () => (await tasks.stats()).counts.completed === 1);
  const broken = await tasks.run({
    name: "broken",
    prompt: "Break 100% of the Café's cups",
    metadata: { n: 1, ok: true, team: "red" },
  });
  await stack.advanceClock(86_400_000);
  const later = await stack.now();
  await tasks.run({ name: "flow", workflow: "nodes: [{ name: a }]" });
  await tasks.create({ name: "idle", prompt: "Rest: 请休息一下", queue: "idle", metadata: { n: "1" } });
  const names = async (query) => {
    const [list, stats] = await Promise.all(
      ["", "/stats"].map((path) => stack.request("GET", `/v1/tasks${path}?${query}`)),
    );
    expect(stats.body.total).toBe(list.body.data.length);
    return list.body.data.map(({ name }) => name).join();
  };
  const expected = {
    "status=paused,failed": "broken,parent",
    "status=paused": "parent",
    "status=queued": "idle",
    "kind=workflow": "flow",
    "queue=idle": "idle",
    "trigger=agent": "child",
    [`parent_id=${parent.id}`]: "child",
    "cronjob_id=none": "",
    "error_code=provider_error": "broken",
    "retried=true": "",
    "retried=false&status=failed": "broken",
    "q=CUPS": "broken",
    "q=cups café": "broken",
    "q=cups rest": "",
    "q=chi": "child",
    "q=CAFE\u0301's 100%25": "broken",
    "q=':*!": "",
    "q=休息": "idle",
    [`created_after=${later}`]: "idle,flow",
    [`created_before=${later}`]: "broken,child,parent",
    "metadata.n=1": "idle,broken",
    "metadata.ok=true&metadata.team=red": "broken",
    "metadata.team=blue": "",
  };
  for (const [query, wanted] of Object.entries(expected)) expect([query, await names(query)]).toEqual([query, wanted]);

  await stack.sql(`update config set settings = '{"tasks": {"retentionDays": 2}}', version = version + 1`);
  await until(() => stack.core.config.settings.tasks.retentionDays === 2);
  await stack.advanceClock(86_400_000 + 60_000);
  await until(async () => (await stack.request("GET", `/v1/tasks/${broken.id}`)).status === 404);
  expect(await names("")).toBe("idle,flow,child,parent");
});

test("a word is found on every page, however far back it lies", async () => {
  const { client } = await startApp();
  const batch = (word) =>
    client.tasks.createMany(
      Array.from({ length: 1000 }, (_, n) => ({ prompt: n % 100 ? "hay" : word, queue: "idle" })),
    );
  const made = [];
  for (const word of ["needle", "hay", "hay", "needle"]) made.push(...(await batch(word)));
  const wanted = made.filter(({ prompt }) => prompt === "needle").map(({ id }) => id);
  for (const order of ["oldest", "newest"] as const) {
    const found = [];
    for await (const { id } of client.tasks.list({ q: "needle", limit: 4, order })) found.push(id);
    expect(order === "oldest" ? found : found.reverse()).toEqual(wanted);
  }
});
