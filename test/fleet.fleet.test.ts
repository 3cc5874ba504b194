import { join } from "node:path";
import { action } from "taskherd";
import { expect, inject, test } from "vitest";
import { z } from "zod";
import { call, latch, startApp, startStack, until } from "#harness";
import { sideEffects } from "#harness/actions";
import { startProxy } from "#harness/proxy";

const typesOf = (events) => events.map(({ type }) => type);
const countOf = (events, type) => events.filter((event) => event.type === type).length;

test("a frozen worker that wakes after a takeover stores nothing, starts nothing, and lives on", async () => {
  const stack = await startStack({
    env: { TASKHERD_LEASE_SECONDS: "2" },
    script: () => (stack.model.requests.length > 1 ? "from B" : undefined),
  });
  const { files, lines } = sideEffects(stack);
  await stack.launch("api");
  const frozen = await stack.spawn("worker", { files });
  const { id } = await stack.client.tasks.create({ prompt: "go" });
  const { response } = await stack.model.request();
  frozen.signal("SIGSTOP");
  const other = await stack.launch("worker", { files });
  expect((await stack.client.tasks.wait(id)).result).toBe("from B");
  await other.stop();

  stack.model.send(response, call("mark", { text: "from A" }));
  frozen.signal("SIGCONT");
  expect((await stack.client.tasks.run({ prompt: "more" })).status).toBe("completed");
  expect(lines()).toEqual([]);
  expect(typesOf(await stack.events(id))).toEqual([
    "task.started",
    "task.recovered",
    "task.continued",
    "model.replied",
    "task.completed",
  ]);
});

test("a worker hands back a task whose tool only another has", async () => {
  const refund = action({ name: "refund", description: "Refunds.", schema: z.object({}), handler: () => "refunded" });
  const stack = await startApp({ script: [call("refund"), ({ results }) => results[0]] });
  await (await stack.launch("worker", { actions: [refund] })).stop();
  const { id } = await stack.client.tasks.create({ prompt: "go", tools: ["refund"] });
  expect((await stack.event(id, "task.waiting")).data.waiting_on.detail).toBe('a worker that has tool "refund"');
  await stack.launch("worker", { actions: [refund] });
  await stack.launched[0].worker.stop();
  expect((await stack.client.tasks.wait(id)).result).toBe("refunded");
});

test("when the answer to any one statement is lost, each step is still stored once", async () => {
  const stack = await startStack({
    script: ({ prompt, turn }) =>
      prompt.includes("child")
        ? "done"
        : [
            call("create_task", { prompt: "child", name: "c" }),
            call("count"),
            call("ask_user", { question: "Well?" }),
            "done",
          ][turn],
  });
  let counted = 0;
  const proxy = await startProxy(stack.env.DATABASE_URL);
  stack.defer(proxy.stop);
  await stack.launch("api");
  const count = action({ name: "count", description: "Counts.", schema: z.object({}), handler: () => ++counted });
  await stack.launch("worker", { env: { DATABASE_URL: proxy.url }, actions: [count] });

  const losses = [
    ["claim"],
    ["append_replies"],
    ["append_results"],
    ["append_endings"],
    ["commit"],
    ["commit", 2],
    ["lock_tasks"],
  ] as const;
  for (const [word, nth] of losses) {
    const lost = proxy.loseAnswerTo(word, nth);
    const done = await stack.client.tasks.run({ prompt: "go" }, { onPause: () => ({ message: "fine" }) });
    await lost;
    expect(done).toMatchObject({ status: "completed", steps: 4, usage: { input_tokens: 400 } });
    expect(countOf(await stack.events(done.id), "tool.finished")).toBe(3);
    expect((await stack.request("GET", `/v1/tasks?parent_id=${done.id}`)).body.data).toHaveLength(1);
  }
  expect(counted).toBe(losses.length);
});

test("a connection that is ended in mid-transaction is replaced, and the step is stored once", async () => {
  const { rowsAction } = await import("@taskherd/tools/rows");
  let tries = 0;
  const handler = async (tx) => {
    await tx.db
      .insertInto("paused_queues")
      .values({ name: `written-${++tries}` })
      .execute();
    if (tries === 1)
      await stack.sql("select pg_terminate_backend(pid, 5000) from pg_stat_activity where application_name = $1", [
        tx.processName,
      ]);
    return "written";
  };
  const stack = await startApp({
    actions: [rowsAction({ name: "write", description: "Writes.", schema: z.object({}), handler })],
    script: [call("write"), "done"],
  });
  const done = await stack.client.tasks.run({ prompt: "go" });
  expect(done.status).toBe("completed");
  expect(await stack.sql("select name from paused_queues")).toEqual([{ name: "written-2" }]);
  expect(countOf(await stack.events(done.id), "tool.finished")).toBe(1);
});

test("a Postgres crash that outlasts the lease expires nobody, and a running tool keeps its result", async () => {
  const stack = await startStack({ ownPostgres: true, env: { TASKHERD_LEASE_SECONDS: "4" } });
  stack.model.script = [call("mark", { text: "once", until: join(stack.folder, "release") }), "done"];
  const { files, lines } = sideEffects(stack);
  const [, ...workers] = await Promise.all(["api", "worker", "worker"].map((role) => stack.spawn(role, { files })));
  const { id } = await stack.client.tasks.create({ prompt: "go" });
  await until(() => lines().length === 1);
  await stack.postgres.crash();
  const crashedAt = performance.now();
  stack.file("release", "");
  expect((await stack.request("POST", "/v1/tasks", { prompt: "refused" })).status).toBe(503);
  expect((await stack.request("GET", "/healthz")).status).toBe(200);
  await until(
    async () => (await stack.request("GET", "/readyz")).status === 503 && performance.now() - crashedAt > 4500,
  );
  await stack.postgres.start();

  expect((await stack.client.tasks.wait(id)).status).toBe("completed");
  await Promise.all(workers.map((worker) => worker.waitFor(/heartbeat is back/)));
  expect(stack.model.requests.at(-1).results).toEqual(["marked once"]);
  expect(await stack.sql("select state from workers")).toEqual([{ state: "live" }, { state: "live" }]);
});

if (inject("stack").setup === "redis") {
  test("tasks go on while Redis is down and after it comes back empty", async () => {
    const held = latch();
    const stack = await startStack({
      env: { TASKHERD_CONCURRENCY: "1" },
      script: () => held.opened.then(() => "done"),
    });
    const [, worker] = await stack.spawnAll();
    const tasks = await stack.client.tasks.createMany(Array(5).fill({ prompt: "early" }));
    await stack.redis.crash();
    await worker.waitFor(/Redis is unreachable/);
    tasks.push(await stack.client.tasks.create({ prompt: "during" }));
    held.open();
    for (const { id } of tasks) expect((await stack.client.tasks.wait(id)).status).toBe("completed");
    expect((await stack.client.tasks.run({ prompt: "idle" })).status).toBe("completed");
    await stack.redis.start();
    await worker.waitFor(/Redis is back/);
    expect((await stack.client.tasks.run({ prompt: "after" })).status).toBe("completed");
    expect(stack.model.requests).toHaveLength(8);
  });

  test("a task that kills every worker fails after five, and a bystander completes", async () => {
    const stack = await startStack({ env: { TASKHERD_LEASE_SECONDS: "1" } });
    stack.model.script = ({ prompt }) =>
      prompt.includes("poison") ? call("safe_mark", { text: "start", die: true }) : "done";
    const { files, lines } = sideEffects(stack);
    await stack.launch("api");
    const [poison, bystander] = await stack.client.tasks.createMany([{ prompt: "poison" }, { prompt: "healthy" }]);
    const ended = stack.client.tasks.wait(poison.id);
    while ((await Promise.race([ended, stack.command(["worker", "--actions-file", ...files]).exited])) === "SIGKILL");
    expect((await ended).error).toMatchObject({ code: "worker_lost", message: expect.stringContaining("5 workers") });
    expect(lines()).toHaveLength(5);
    expect((await stack.client.tasks.wait(bystander.id)).status).toBe("completed");
  });
}
