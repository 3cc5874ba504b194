import { action } from "taskherd";
import { expect, test } from "vitest";
import { z } from "zod";
import { call, calls, latch, startApp, until } from "#harness";

const idsIn = (results) => results.flatMap((text) => /with the id (\S+)\./.exec(text)?.[1] ?? []);
const spawn = (prompt) => call("create_task", { prompt, name: prompt });
const waitForAll = ({ results }) => call("wait_for_tasks", { task_ids: idsIn(results) });

test("a parent with one slot and a limit of one waits for its children, who inherit its settings", async () => {
  const parent = [calls(spawn("child one"), spawn("child two")), waitForAll, ({ results }) => results.at(-1)];
  const stack = await startApp({
    env: { TASKHERD_CONCURRENCY: "1" },
    script: (request) => {
      const step = request.prompt.includes("child") ? `did ${/child \w+/.exec(request.prompt)}` : parent[request.turn];
      return typeof step === "function" ? step(request) : step;
    },
  });
  const inherited = {
    metadata: { team: "red" },
    tools: ["create_task", "wait_for_tasks", "write_file"],
    approve_tools: ["write_file"],
  };
  const done = await stack.client.tasks.run({ prompt: "lead", concurrency: { key: "k", limit: 1 }, ...inherited });
  expect(done.result).toMatch(/did child one[\s\S]*did child two/);
  const children = (await stack.request("GET", `/v1/tasks?parent_id=${done.id}`)).body.data;
  expect(children).toMatchObject(Array(2).fill({ ...inherited, trigger: "agent", status: "completed" }));
  expect(await stack.sql("select from permits")).toEqual([]);
});

test("subtasks nest three deep, and a cancel reaches them all, even below one that has ended", async () => {
  const stack = await startApp({
    script: ({ prompt, turn }) => {
      const level = Number(/level (\d)/.exec(prompt)[1]);
      if (turn === 0) return spawn(`level ${level + 1}`);
      return level === 1 ? "done" : call("sleep", { seconds: 3600 });
    },
  });
  const root = await stack.client.tasks.create({ prompt: "level 0" });
  const refused = await stack.model.request(({ prompt, turn }) => prompt.includes("level 3") && turn === 1);
  expect(refused.results[0]).toContain("at most 3 deep");
  await until(async () => (await stack.request("GET", "/v1/tasks?status=completed")).body.data.length);
  await stack.client.tasks.cancel(root.id);
  const tasks = (await stack.request("GET", "/v1/tasks?order=oldest")).body.data;
  expect(tasks.map(({ status }) => status)).toEqual(["cancelled", "completed", "cancelled", "cancelled"]);
});

test("a sleeping task holds no slot, and wakes on time", async () => {
  const stack = await startApp({
    script: [calls(call("sleep", { until: "2001-01-01" }), call("sleep", { seconds: 86_400 })), "rested"],
  });
  const { id } = await stack.client.tasks.create({ prompt: "go" });
  await stack.event(id, "task.waiting");
  await until(() => stack.launched[0].worker.slots().busy === 0);
  await stack.advanceClock(86_400_000);
  expect((await stack.client.tasks.wait(id)).result).toBe("rested");
  expect(stack.model.requests[1].results).toEqual([
    expect.stringContaining("has passed"),
    expect.stringContaining("Awake"),
  ]);
});

test("an agent can answer a question, but cannot approve or wait for a stranger", async () => {
  const stack = await startApp({
    script: ({ prompt, turn }) =>
      turn > 0 ? "done" : prompt.includes("ask") ? call("ask_user", { question: "Which?" }) : call("list_tasks"),
  });
  const asking = await stack.client.tasks.run({ prompt: "ask" });
  const guarded = await stack.client.tasks.run({ prompt: "list", approve_tools: ["list_tasks"] });
  const answer = ({ id }) => call("resume_task", { task_id: id, message: "yes" });
  stack.model.script = [
    calls(
      answer(asking),
      answer(guarded),
      call("wait_for_tasks", { task_ids: [guarded.id] }),
      call("list_tasks", { status: "paused" }),
    ),
    "done",
  ];
  await stack.client.tasks.run({ prompt: "helper" });
  const { results } = await stack.model.request(({ prompt, turn }) => prompt.includes("helper") && turn === 1);
  expect(results).toEqual(
    [/goes on/, /only a person/, /not a task that this task created/, new RegExp(guarded.id)].map((text) =>
      expect.stringMatching(text),
    ),
  );
  expect((await stack.client.tasks.wait(asking.id)).status).toBe("completed");
  expect((await stack.client.tasks.get(guarded.id)).status).toBe("paused");
});

test("a concurrency limit holds over all workers, and a pause or a cancel passes the place on", async () => {
  let [running, most] = [0, 0];
  const handler = async () => {
    most = Math.max(most, ++running);
    await stack.request("GET", "/readyz");
    return running--;
  };
  const actions = [action({ name: "work", description: "Works.", schema: z.object({}), handler })];
  // A cancel passes the place on without waiting for a handler, so none has started by then.
  const cancelled = latch();
  const stack = await startApp({
    actions,
    script: [
      () => cancelled.opened.then(() => call("work")),
      call("ask_user", { question: "More?" }),
      call("work"),
      "done",
    ],
  });
  if (stack.setup !== "embedded") await stack.launch("worker", { actions });
  const tasks = await stack.client.tasks.createMany(
    Array(30).fill({ prompt: "go", concurrency: { key: "k", limit: 3 } }),
  );
  expect(tasks[3]).toMatchObject({ status: "waiting", waiting_on: { kind: "concurrency" } });
  await Promise.all([tasks[1], tasks[20]].map(({ id }) => stack.client.tasks.cancel(id)));
  cancelled.open();
  const ended = await Promise.all(
    tasks.map(({ id }) => stack.client.tasks.wait(id, { onPause: () => ({ message: "yes" }) })),
  );
  expect(ended.filter(({ status }) => status === "completed")).toHaveLength(28);
  expect(most).toBeLessThanOrEqual(3);
  expect(await stack.sql("select from permits")).toEqual([]);
});

test("a bulk retry leaves the subtasks of a retried parent to that parent", async () => {
  const stack = await startApp({
    script: (request) =>
      request.prompt.includes("child")
        ? call("ask_user", { question: "Which?" })
        : request.turn === 0
          ? spawn("child")
          : waitForAll(request),
  });
  const { tasks } = stack.client;
  const parent = await tasks.create({ prompt: "lead" });
  await until(async () => (await tasks.stats()).counts.paused === 1);
  await tasks.cancel(parent.id);
  await stack.client.queues.pause("default");
  const retry = async (filter, dry_run = false) => (await tasks.bulk({ action: "retry", filter, dry_run })).count;
  expect([await retry({}, true), await retry({}), await retry({})]).toEqual([1, 1, 0]);
  expect((await tasks.list({ status: ["queued"] })).data).toMatchObject([{ forked_from: parent.id }]);

  await tasks.bulk({ action: "cancel", filter: {} });
  expect((await tasks.bulk({ action: "delete", filter: { trigger: "user", retried: false } })).count).toBe(1);
  expect(await retry({}), "after the retry was deleted").toBe(0);
  expect((await tasks.list({ retried: true })).data).toMatchObject([{ id: parent.id }]);
  expect(await retry({ parent_id: parent.id })).toBe(1);
});
