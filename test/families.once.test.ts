import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { call, startApp, until } from "#harness";
import { Receiver } from "#harness/receiver";

test("a subtask's question reaches the webhooks above it, and its ending does not", async () => {
  const receiver = await Receiver.start();
  onTestFinished(() => receiver.stop());
  const script = [call("ask_user", { question: "Which region?" }), ({ results }) => results[0]];
  const stack = await startApp({ script, env: { TASKHERD_ALLOW_HOSTS: receiver.host } });
  const { tasks } = stack.client;
  const running = (task) => JSON.stringify({ nodes: [{ name: "child", uses: "agent.run", with: task }] });
  const middle = { workflow: running({ prompt: "Ask" }), webhook_url: `${receiver.url}/middle` };
  const top = { workflow: running(middle), webhook_url: `${receiver.url}/top` };
  const { body: root } = await stack.request("POST", "/v1/tasks", top, { "taskherd-user": "bob" });

  const { raw, headers, body } = await receiver.request(({ path }) => path === "/top");
  expect(new Webhook((await stack.client.webhookSecret()).secret).verify(raw, headers as never)).toMatchObject({
    type: "task.paused",
    data: { prompt: "Ask", pending: { question: "Which region?" } },
  });
  const { id, parent_id } = body.data;
  await tasks.resume(id, { message: "north" });
  await stack.event(root.id, "task.completed");
  // A fork has no parent, so its question is not the family's.
  stack.model.script = script[0];
  const fork = await tasks.fork(id, { message: "Again", webhook_url: `${receiver.url}/fork` });
  await receiver.request(({ path }) => path === "/fork");

  const sent = await stack.sql("select target, type, task_id from deliveries order by target, seq");
  expect(sent.map(({ target, type, task_id }) => [new URL(target).pathname, type, task_id])).toEqual([
    ["/fork", "task.paused", fork.id],
    ["/middle", "task.paused", id],
    ["/middle", "task.completed", parent_id],
    ["/top", "task.paused", id],
    ["/top", "task.completed", root.id],
  ]);
});

test("a fork of a cronjob's task brings its question and its result to the chat, and another fork does not", async () => {
  const failure = call("finish", { summary: "No luck", status: "failed" });
  const steps = [failure, call("ask_user", { question: "Which region?" }), "Done"];
  const script = ({ system, turn }) => (system.includes("<task_system>") ? "Noted" : steps[turn]);
  const stack = await startApp({ script });
  const { tasks, cronjobs } = stack.client;
  const told = (id) =>
    stack.sql(
      "select content from messages where role = 'system' and metadata ->> 'task_id' = $1 order by created_at",
      [id],
    );

  const job = await cronjobs.create({ name: "Nightly", schedule: "@yearly", prompt: "Go" });
  const { task_id } = await cronjobs.run(job.id);
  await stack.event(task_id, "task.failed");
  const fork = await tasks.fork(task_id);
  await until(async () => (await told(fork.id)).length);
  await stack.request("POST", "/v1/chat", { message: "Anything new?" });
  expect((await stack.model.request(({ system }) => system.includes("<task_system>"))).system).toContain(fork.id);
  await tasks.resume(fork.id, { message: "north" });
  await until(async () => (await told(fork.id)).length === 2);
  expect(await told(fork.id)).toEqual([{ content: "Which region?" }, { content: "Done" }]);

  const plain = await tasks.fork((await tasks.run({ prompt: "Go" })).id);
  await stack.event(plain.id, "task.paused");
  expect(await stack.sql("select from deliveries where task_id = $1", [plain.id])).toEqual([]);
});
