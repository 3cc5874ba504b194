import { action } from "taskherd";
import { expect, test } from "vitest";
import { z } from "zod";
import { call, startApp, until } from "#harness";
import { member } from "#harness/users";

const job = { name: "Report", schedule: "0 9 * * MON-FRI", prompt: "Report" };

test("bad input names its field and changes nothing, and others' rows are not found", async () => {
  const stack = await startApp();
  await stack.setClock("2027-01-15T00:00:00Z");
  const key = { "idempotency-key": "k" };
  const { body: healthy } = await stack.request("POST", "/v1/cronjobs", job, key);
  expect(healthy).toMatchObject({ description: "At 09:00, Monday through Friday", overlap: "skip", enabled: true });
  expect(await stack.request("POST", "/v1/cronjobs", job, key)).toMatchObject({ status: 200, body: healthy });

  const refused = async (method, path, body, message) => {
    const { status, body: answer } = await stack.request(method, path, body);
    expect([status, answer.error?.message]).toEqual([400, expect.stringMatching(message)]);
  };
  for (const [change, message] of [
    [{ schedule: "0 6 31 11 *" }, /^schedule: no such date exists/],
    [{ schedule: "0 6 30 2 *", enabled: false }, /^schedule: no such date exists/],
    [{ schedule: "0 25 * * *" }, /^schedule: the hour field/],
    [{ timezone: "Europe/Berln" }, /^timezone: /],
    [{ action_type: "email" }, /^action_type: /],
    [{ task: { tools: ["shel"] } }, /^task\.tools: .*"shell"/],
    [{ task: { model: "nobody:x" } }, /^task\.model: /],
    [{ prompt: "Both", task: { workflow: "nodes: []" } }, /^prompt: /],
  ] as const) {
    await refused("POST", "/v1/cronjobs", { ...job, ...change }, message);
    await refused("PATCH", `/v1/cronjobs/${healthy.id}`, change, message);
  }
  await refused("POST", "/v1/cronjobs", { ...job, prompt: undefined }, /^prompt: required/);
  expect((await stack.client.cronjobs.list()).data).toEqual([healthy]);
  const leap = await stack.client.cronjobs.create({ ...job, schedule: "0 6 29 2 *", prompt: "a\0b" });
  expect(leap).toMatchObject({ next_run_at: "2028-02-29T06:00:00.000Z", prompt: "a\uFFFDb" });
  expect(
    await stack.client.cronjobs.preview({
      schedule: "15 2 * * *",
      timezone: "Europe/Berlin",
      after: "2027-03-27T12:00:00Z",
      count: 2,
    }),
  ).toMatchObject({ description: "At 02:15", runs: ["2027-03-28T01:15:00.000Z", "2027-03-29T00:15:00.000Z"] });

  for (const [when, message] of [
    [{}, /^at: give one of/],
    [{ at: "2027-02-01", in_seconds: 5 }, /^at: .*only one/],
    [{ at: "2027-01-14T09:00" }, /^at: that time has passed/],
    [{ at: "next week" }, /^at: .*ISO 8601/],
    [{ in_seconds: 1e30 }, /^in_seconds: .*too far/],
    [{ schedule: "0 9 * * noday" }, /^schedule: the weekday field/],
  ] as const) {
    await refused("POST", "/v1/reminders", { message: "Tea", ...when }, message);
  }

  const { headers } = await member(stack, "eve");
  const reminder = await stack.client.reminders.create({ message: "Tea", in_seconds: 3600 });
  const [cron, remind] = [`/v1/cronjobs/${healthy.id}`, `/v1/reminders/${reminder.id}`];
  const routes = [cron, remind].flatMap((path) => ["GET", "PATCH", "DELETE"].map((method) => [method, path]));
  for (const [method, path] of [...routes, ["POST", `${cron}/run`], ["GET", `${cron}/runs`]]) {
    expect((await stack.request(method, path, method === "GET" ? undefined : {}, headers)).status, path).toBe(404);
  }
  for (const path of ["/v1/cronjobs", "/v1/reminders"]) {
    expect((await stack.request("GET", path, undefined, headers)).body.data).toEqual([]);
  }
});

test("cronjobs follow the timezone setting, switch off, run workflows and keep a bounded history", async () => {
  const stack = await startApp();
  const { cronjobs } = stack.client;
  await stack.setClock("2027-01-15T00:00:00Z");
  const workflow = 'nodes: [{ name: save, uses: file.write, with: { path: "out.txt", content: "{{ state.n }}" } }]';
  const follows = await cronjobs.create({ name: "Flow", schedule: "0 9 * * *", task: { workflow, input: { n: "7" } } });
  const own = await cronjobs.create({ ...job, timezone: "Asia/Tokyo" });
  await stack.request("PATCH", "/v1/settings", { timezone: "America/New_York" });
  expect((await cronjobs.get(follows.id)).next_run_at).toBe("2027-01-15T14:00:00.000Z");
  expect((await cronjobs.get(own.id)).next_run_at).toBe(own.next_run_at);
  expect((await cronjobs.update(own.id, { enabled: false })).next_run_at).toBeNull();

  await stack.setClock("2027-01-19T14:00:00Z");
  await until(async () => (await cronjobs.get(follows.id)).last_run_status === "completed");
  expect((await stack.request("GET", "/v1/workspace/out.txt")).body).toBe("7");
  expect((await cronjobs.update(own.id, { enabled: true })).next_run_at).toBe("2027-01-20T00:00:00.000Z");
  expect((await cronjobs.runs(own.id)).data).toEqual([]);

  const busy = await cronjobs.create({ ...job, schedule: "* * * * *", action_type: "injection" });
  for (let outage = 0; outage < 12; outage++) {
    await stack.advanceClock(3 * 3_600_000);
    const now = await stack.now();
    await until(async () => (await cronjobs.get(busy.id)).next_run_at > now);
  }
  const kept = await stack.sql("select outcome from cronjob_runs where cronjob_id = $1", [busy.id]);
  expect(kept.length).toBeGreaterThanOrEqual(1000);
  expect(kept.length).toBeLessThan(1100);
});

test("a cronjob whose tool has gone fails its task in plain sight, and holds up no other", async () => {
  const fetchSales = action({ name: "fetch_sales", description: "Sales", schema: z.object({}), handler: () => "7" });
  const stack = await startApp({ actions: [fetchSales] });
  const { cronjobs, tasks } = stack.client;
  const broken = await cronjobs.create({ ...job, task: { tools: ["fetch_sales"], approve_tools: ["fetch_sales"] } });
  const fine = await cronjobs.create({ ...job, attached_skills: ["tone"] });
  await stack.launched.pop().stop();
  await stack.launch("api");
  await stack.sql("delete from workers");
  await stack.setClock(fine.next_run_at);
  await stack.launch("worker");
  await until(async () => (await cronjobs.get(fine.id)).last_run_status === "completed");
  expect(await tasks.get((await cronjobs.get(broken.id)).last_run_task_id)).toMatchObject({
    status: "failed",
    approve_tools: ["fetch_sales"],
    error: { message: expect.stringContaining('no tool named "fetch_sales"') },
  });
  expect((await cronjobs.update(broken.id, { enabled: false })).enabled).toBe(false);
  const specs = await stack.sql("select spec -> 'internal' -> 'attached_skills' as skills from task_specs");
  expect(specs).toContainEqual({ skills: ["tone"] });
});

test("the six tools work on the owner's rows, and a task passes its guards on", async () => {
  const idIn = ({ results }) => /\(([\da-f-]{36})\)/.exec(results[0])[1];
  const stack = await startApp();
  await stack.setClock("2027-01-15T00:00:00Z");
  await stack.request("PATCH", "/v1/settings", { timezone: "Europe/Berlin" });
  const foreign = await (await member(stack, "eve")).client.cronjobs.create(job);
  stack.model.script = [
    call("create_cronjob", { ...job, prompt: "The secret brief", provider: "openai", attached_skills: ["tone"] }),
    (seen) => call("edit_cronjob", { id: idIn(seen), schedule: "30 7 * * *", attached_skills: [] }),
    call("list_cronjobs", { next_runs: 2 }),
    (seen) => call("get_cronjob", { id: idIn(seen) }),
    (seen) => call("remove_cronjob", { id: idIn(seen) }),
    call("create_reminder", { name: "Weather", message: "Check the weather", at: "2027-01-15T08:00" }),
    call("create_reminder", { name: "Both", message: "x", at: "2027-01-15T08:00", schedule: "0 8 * * *" }),
    call("create_cronjob", { ...job, schedule: "61 * * * *" }),
    call("create_cronjob", { ...job, provider: "nobody" }),
    call("remove_cronjob", { id: foreign.id }),
    "done",
  ];
  const own = ["create_cronjob", "edit_cronjob", "remove_cronjob", "list_cronjobs", "get_cronjob", "create_reminder"];
  const guards = { tools: [...own, "write_file"], approve_tools: ["write_file"] };
  const { id } = await stack.client.tasks.run({ prompt: "Plan", ...guards });
  const finished = (await stack.events(id)).filter(({ type }) => type === "tool.finished");
  const [created, edited, listed, got, removed, reminded, ...errors] = finished.map(({ data }) => data.result ?? data);
  const { cronjobId } = created.details;
  expect(created.details).toEqual({
    cronjobId,
    name: "Report",
    schedule: job.schedule,
    humanSchedule: "At 09:00, Monday through Friday",
    actionType: "task",
    provider: "openai",
    attachedSkills: ["tone"],
  });
  expect(edited.details).toMatchObject({
    humanSchedule: "At 07:30",
    attachedSkills: [],
    provider: "openai",
    enabled: true,
  });
  expect(listed.details).toEqual({ count: 1 });
  expect(listed.text).toMatch(/Next: Fri 2027-01-15 07:30:00 \(Europe\/Berlin\), Sat 2027-01-16 07:30:00 [^,]*$/);
  expect(listed.text).not.toContain("secret");
  expect(got.text).toContain("The secret brief");
  expect(got.details.cronjob.task).toMatchObject(guards);
  expect(removed.details).toEqual({ cronjobId, name: "Report", deleted: true });
  expect(reminded.details.at).toBe("2027-01-15T07:00:00.000Z");
  expect(errors.map(({ is_error, text }) => is_error && text)).toEqual(
    [/either at or schedule/, /minute field/, /nobody/, /no cronjob/].map((text) => expect.stringMatching(text)),
  );

  stack.model.script = "done";
  await stack.client.tasks.run({ prompt: "Plain" });
  expect(stack.model.requests.at(-1).tools.filter((name) => own.includes(name))).toEqual([]);
});
