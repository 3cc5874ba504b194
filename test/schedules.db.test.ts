import { expect, onTestFinished, test } from "vitest";
import { call, latch, startApp, until } from "#harness";
import { Receiver } from "#harness/receiver";

async function start(options = {}) {
  const receiver = await Receiver.start();
  onTestFinished(() => receiver.stop());
  const stack = await startApp({ ...options, env: { TASKHERD_ALLOW_HOSTS: receiver.host } });
  const { cronjobs } = stack.client;
  // A second scheduler, which must add nothing.
  if (stack.setup !== "embedded") await stack.launch("worker");
  const history = async (job) => (await cronjobs.runs(job.id, { limit: 500 })).data.reverse();
  /** Moves the clock and gives the history once the cronjob has moved past it. */
  const reach = async (time, job) => {
    await stack.setClock(time);
    await until(async () => Date.parse((await cronjobs.get(job.id)).next_run_at) > Date.parse(time));
    return history(job);
  };
  return { stack, receiver, cronjobs, history, reach };
}

const brief = (runs) => runs.map(({ slot, outcome }) => `${slot.slice(5, 16)} ${outcome}`);

test("each slot fires once, through outages, restarts and changes of clocks", async () => {
  const { stack, receiver, cronjobs, history, reach } = await start();
  await stack.setClock("2027-02-10T15:00:00Z");
  const daily = await cronjobs.create({
    name: "Daily",
    schedule: "0 16 * * *",
    prompt: "Go",
    webhook_url: receiver.url,
  });
  expect(daily).toMatchObject({ next_run_at: "2027-02-10T16:00:00.000Z", description: "At 16:00", last_run_at: null });
  const [run] = await reach("2027-02-10T16:00:00.020Z", daily);
  const { body } = await receiver.request();
  expect(body).toMatchObject({ type: "task.completed", data: { id: run.task_id, trigger: "cronjob", name: "Daily" } });
  await reach("2027-02-10T16:00:00.100Z", daily);
  // Neither a clock that goes back nor an edit leads to the same slot again.
  await stack.setClock("2027-02-10T15:59:00Z");
  await cronjobs.update(daily.id, { schedule: "00 16 * * *" });
  expect(brief(await reach("2027-02-10T16:00:00.900Z", daily))).toEqual(["02-10T16:00 started"]);
  expect(await cronjobs.get(daily.id)).toMatchObject({
    next_run_at: "2027-02-11T16:00:00.000Z",
    last_run_task_id: run.task_id,
    last_run_status: "completed",
  });
  await cronjobs.delete(daily.id);

  const tokyo = { name: "T", schedule: "0 7 * * *", timezone: "Asia/Tokyo", prompt: "Go", catch_up_seconds: 3600 };
  for (const [back, last] of [
    ["2027-05-12T22:10:00Z", "started"],
    ["2027-05-13T13:00:00Z", "missed"],
  ]) {
    await stack.setClock("2027-05-09T22:00:01Z");
    const job = await cronjobs.create(tokyo);
    expect(brief(await reach(back, job))).toEqual(["05-10T22:00 missed", "05-11T22:00 missed", `05-12T22:00 ${last}`]);
    expect((await cronjobs.get(job.id)).next_run_at).toBe("2027-05-13T22:00:00.000Z");
    expect((await stack.client.tasks.list({ cronjob_id: job.id })).data).toHaveLength(last === "started" ? 1 : 0);
    await cronjobs.delete(job.id);
  }

  await stack.setClock("2027-10-30T12:00:00Z");
  const message = { action_type: "injection" as const, prompt: "<b>Water</b> the plants", webhook_url: receiver.url };
  const vienna = await cronjobs.create({ name: "V", schedule: "30 2 * * *", timezone: "Europe/Vienna", ...message });
  await reach("2027-10-31T00:30:00Z", vienna);
  const injected = await receiver.request(({ body }) => body.type === "cronjob.message");
  expect(injected.body.data).toMatchObject({ cronjob_id: vienna.id, message: message.prompt });
  for (const running of stack.launched.splice(0)) await running.stop();
  await stack.launch();
  await reach("2027-10-31T01:30:00Z", vienna);
  await reach("2027-11-01T01:30:00Z", vienna);
  expect(brief(await history(vienna))).toEqual(["10-31T00:30 delivered", "11-01T01:30 delivered"]);
  const said = () => stack.sql("select from deliveries where type = 'cronjob.message' and status = 'delivered'");
  await until(async () => (await said()).length === 4);
});

test("overlap skips, queues or allows a slot, and a paused run blocks nothing", async () => {
  const release = latch();
  const script = async ({ prompt }) => {
    if (prompt.includes("asks")) return call("ask_user", { question: "Which?" });
    await release.opened;
    return "done";
  };
  const { stack, cronjobs, history, reach } = await start({ script });
  await stack.setClock("2027-01-15T09:00:01Z");
  const make = (name, overlap) => cronjobs.create({ name, schedule: "0 * * * *", prompt: `It ${name}`, overlap });
  const jobs = [await make("skips"), await make("queues", "queue"), await make("allows", "allow"), await make("asks")];
  const statuses = async (job) =>
    (await stack.client.tasks.list({ cronjob_id: job.id })).data
      .map(({ status }) => status)
      .reverse()
      .join();
  const all = async () => (await Promise.all(jobs.map(statuses))).join(" ");

  await reach("2027-01-15T10:00:00Z", jobs[0]);
  await until(async () => (await all()) === "running running running paused");
  // The hour has to pass without the workers seeming lost.
  await stack.sql("update cronjobs set next_run_at = taskherd_now()");
  await until(async () => (await all()) === "running running,waiting running,running paused,paused");
  await until(async () => (await history(jobs[0])).length > 1);
  expect((await history(jobs[0])).map(({ outcome }) => outcome)).toEqual(["started", "skipped"]);

  const key = { "idempotency-key": "by hand" };
  const byHand = await stack.request("POST", `/v1/cronjobs/${jobs[0].id}/run`, {}, key);
  const again = await stack.request("POST", `/v1/cronjobs/${jobs[0].id}/run`, {}, key);
  expect([byHand.status, again.status, again.body]).toEqual([201, 200, byHand.body]);
  expect(await statuses(jobs[0])).toBe("running,waiting");
  release.open();
  await until(async () => (await all()) === `${"completed,completed ".repeat(3)}paused,paused`);
});

test("reminders come once, however far off, and can be moved and cancelled", async () => {
  const warnings = [];
  const warn = (warning) => warnings.push(warning.name);
  process.on("warning", warn);
  onTestFinished(() => void process.off("warning", warn));
  const { stack, receiver } = await start();
  const { reminders } = stack.client;
  const remind = (message, when) => reminders.create({ message, webhook_url: receiver.url, ...when });
  /** The probe shows that the workers have looked since. Another worker may still be busy with an earlier reminder. */
  const deliveredAt = async (time) => {
    await stack.setClock(time);
    const probe = await reminders.create({ message: "probe", in_seconds: 0.01 });
    await until(async () => (await reminders.get(probe.id)).status === "delivered");
    const due = "select from reminders where status = 'pending' and at <= taskherd_now()";
    await until(async () => (await stack.sql(due)).length === 0);
    const { data } = await reminders.list({ status: "delivered" });
    return data
      .map(({ message }) => message)
      .filter((message) => message !== "probe")
      .sort();
  };

  await stack.setClock("2027-01-15T09:00:00Z");
  await remind("far", { at: "2027-03-01T09:00:00Z" });
  const near = await remind("near", { at: "2027-01-15 10:01", timezone: "Europe/Berlin" });
  expect(near).toMatchObject({ at: "2027-01-15T09:01:00.000Z", status: "pending" });
  const cancelled = await remind("cancelled", { schedule: "0 12 * * *" });
  await reminders.delete(cancelled.id);
  expect(await deliveredAt("2027-01-15T09:01:00Z")).toEqual(["near"]);
  await receiver.request();
  expect((await stack.request("PATCH", `/v1/reminders/${near.id}`, { in_seconds: 5 })).status).toBe(409);
  expect((await stack.request("DELETE", `/v1/reminders/${near.id}`, {})).status).toBe(409);

  // So close to its time that its alarm is set.
  await stack.stopClock("2027-02-10T07:59:55.500Z");
  const moved = await remind("moved", { at: "2027-02-10T08:00:00Z" });
  expect((await reminders.update(moved.id, { at: "2027-02-10T11:30:00Z" })).at).toBe("2027-02-10T11:30:00.000Z");
  expect(await deliveredAt("2027-02-10T08:00:00Z")).toEqual(["near"]);
  expect(await deliveredAt("2027-02-10T11:30:00Z")).toEqual(["moved", "near"]);
  await receiver.request(({ body }) => body.data.message === "moved");
  expect(await deliveredAt("2027-03-01T09:00:00Z")).toEqual(["far", "moved", "near"]);
  await until(async () => (await stack.client.deliveries.list({ status: "pending" })).data.length === 0);
  const arrived = new Map(receiver.requests.map(({ headers, body }) => [headers["webhook-id"], body.data.message]));
  expect([...arrived.values()]).toEqual(["near", "moved", "far"]);
  expect(warnings).not.toContain("TimeoutOverflowWarning");
});
