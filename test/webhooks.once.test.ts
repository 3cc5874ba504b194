import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { call, startApp, until } from "#harness";
import { Receiver } from "#harness/receiver";
import { member } from "#harness/users";

async function start(script?) {
  const receiver = await Receiver.start();
  onTestFinished(() => receiver.stop());
  const stack = await startApp({ script, env: { TASKHERD_ALLOW_HOSTS: receiver.host } });
  const hooks = async (query = {}) => (await stack.client.deliveries.list({ channel: "webhook", ...query })).data;
  return { stack, receiver, hooks };
}

const verify = (secret, { raw, headers }) => new Webhook(secret).verify(raw, headers);

test("the official verifier accepts every kind of webhook, under the secret of the key that asked for it", async () => {
  const { stack, receiver } = await start(({ prompt }) => {
    if (prompt.includes("Ask")) return call("ask_user", { question: "Größe? 🙂" });
    if (prompt.includes("Fail")) return call("finish", { summary: "No", status: "failed" });
    return prompt.includes("Quiet") ? call("finish", { summary: "Nothing new", status: "silent" }) : "done";
  });
  const webhook_url = receiver.url;
  const ada = await member(stack, "ada");
  const [{ secret }, own] = await Promise.all([stack.client.webhookSecret(), ada.client.webhookSecret()]);
  expect(JSON.stringify(await stack.sql("select * from webhook_secrets"))).not.toContain(secret.slice(6));

  const asBob = (path, body) => stack.request("POST", path, { ...body, webhook_url }, { "taskherd-user": "bob" });
  const { body: asking } = await asBob("/v1/tasks", { prompt: "Ask" });
  expect(verify(secret, await receiver.request())).toMatchObject({
    type: "task.paused",
    timestamp: expect.stringMatching(/^\d{4}-.*T.*Z$/),
    data: { id: asking.id, status: "paused", pending: { question: "Größe? 🙂" } },
  });
  await stack.client.tasks.cancel(asking.id);
  await asBob("/v1/tasks", { prompt: "Fail" });
  await asBob("/v1/reminders", { message: "Tea", in_seconds: 0.05 });
  for (const action_type of ["injection", "task"]) {
    const { body } = await asBob("/v1/cronjobs", { name: "N", schedule: "@yearly", prompt: "Hi", action_type });
    await stack.client.cronjobs.run(body.id);
  }
  await receiver.request(5);
  expect(
    receiver.requests
      .map((request) => (verify(secret, request) as { type }).type)
      .sort()
      .join(" "),
  ).toBe("cronjob.message reminder.due task.cancelled task.completed task.failed task.paused");

  const quiet = await ada.client.cronjobs.create({ name: "Q", schedule: "@yearly", prompt: "Quiet", webhook_url });
  await ada.client.tasks.wait((await ada.client.cronjobs.run(quiet.id)).task_id);
  expect((await ada.client.deliveries.list()).data).toEqual([]);
  await ada.client.tasks.create({ prompt: "Quiet", webhook_url });
  const hers = await receiver.request(6);
  expect(verify(own.secret, hers)).toMatchObject({ data: { result: "Nothing new" } });
  expect(() => verify(secret, hers)).toThrow();
});

test("retries keep their id, back off for three days, and can be started again", async () => {
  const { stack, receiver, hooks } = await start();
  receiver.answer = (_, response) => response.writeHead(503).end("try\0later");
  await stack.client.tasks.create({ prompt: "Go", webhook_url: receiver.url });
  const settled = "select attempts, status, next_attempt_at from deliveries where lease is null and attempts >= $1";
  const began = Date.parse(await stack.now());
  const gaps = [];
  for (let attempt = 1; ; attempt++) {
    const row = await until(async () => (await stack.sql(settled, [attempt]))[0]);
    if (row.status === "failed") break;
    gaps.push(+new Date(row.next_attempt_at) - Date.parse(await stack.now()));
    await stack.advanceClock(Math.max(0, gaps.at(-1)));
    attempt = row.attempts;
  }
  expect(gaps[0]).toBeLessThanOrEqual(1000);
  expect(Math.round(gaps.at(-1) / 3_600_000)).toBe(4);
  expect(Math.round((Date.parse(await stack.now()) - began) / 86_400_000)).toBe(3);
  const [failed] = await hooks({ status: "failed" });
  expect(failed).toMatchObject({ last_error: "The receiver answered 503. try\uFFFDlater", next_attempt_at: null });

  const retry = (headers?) => stack.request("POST", `/v1/deliveries/${failed.id}/retry`, {}, headers);
  expect((await retry((await member(stack, "eve")).headers)).status).toBe(404);
  receiver.answer = (_, response) => response.writeHead(204).end();
  expect((await retry()).body.status).toBe("pending");
  await until(async () => (await hooks({ status: "delivered" })).length);
  expect((await retry()).status).toBe(409);
  expect(new Set(receiver.requests.map(({ headers, raw }) => headers["webhook-id"] + raw)).size).toBe(1);
  expect(receiver.requests[0].headers["webhook-id"]).toBe(failed.id);
});

test("a receiver that hangs delays no other, and one that is not allowed is never called", async () => {
  const [stuck, healthy, unlisted] = await Promise.all([Receiver.start(), Receiver.start(), Receiver.start()]);
  onTestFinished(() => [stuck, healthy, unlisted].forEach((receiver) => void receiver.stop()));
  const stack = await startApp({ env: { TASKHERD_ALLOW_HOSTS: `${stuck.host},${healthy.host}` } });
  stuck.answer = () => {};
  const tasks = Array.from({ length: 100 }, () => ({ prompt: "Go", webhook_url: stuck.url }));
  await stack.request("POST", "/v1/tasks/batch", { tasks });
  await until(async () => (await stack.sql("select from deliveries")).length === tasks.length);
  await stuck.request(31);
  await stack.client.reminders.create({ message: "Tea", in_seconds: 0.01, webhook_url: healthy.url });
  await healthy.request();
  // It overtook older rows that still wait for their first try.
  expect(stuck.requests.length).toBeLessThan(tasks.length);

  const bodies = {
    tasks: { prompt: "Go" },
    reminders: { message: "Tea", in_seconds: 1 },
    cronjobs: { name: "N", schedule: "@daily", prompt: "Go" },
  };
  for (const [path, given] of Object.entries(bodies)) {
    const { status, body } = await stack.request("POST", `/v1/${path}`, { ...given, webhook_url: unlisted.url });
    expect([status, body.error.message]).toEqual([400, expect.stringMatching(/^webhook_url: .*TASKHERD_ALLOW_HOSTS/)]);
  }

  // A redirect is not followed, and an address that was allowed when it was saved is checked again.
  healthy.answer = (_, response) => response.writeHead(307, { location: unlisted.url }).end();
  await stack.client.reminders.create({ message: "Moved", in_seconds: 0.01, webhook_url: healthy.url });
  const { id } = await stack.client.reminders.create({ message: "Old", in_seconds: 3600 });
  await stack.sql("update reminders set webhook_url = $1, at = taskherd_now() where id = $2", [unlisted.url, id]);
  const errors = async () => JSON.stringify(await stack.sql("select status, last_error from deliveries"));
  await until(async () => /"failed","last_error":"127.0.0.1 is not a public/.test(await errors()));
  await until(async () => /answered 307/.test(await errors()));
  expect(unlisted.requests).toEqual([]);
  stuck.stop();
});
