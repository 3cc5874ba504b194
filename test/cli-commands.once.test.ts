import { createServer } from "node:http";
import { expect, test, vi } from "vitest";
import { startApp, startStack } from "#harness";
import { cli, cliJson } from "#harness/cli";

// Each test starts some twenty processes, one after another.
vi.setConfig({ testTimeout: 240_000 });

const jsonl = (tasks: unknown[]) => tasks.map((task) => `${JSON.stringify(task)}\n`).join("");

test("a JSONL file is checked whole, queued once under its key, and reported in order", async () => {
  const stack = await startApp({
    script: ({ prompt }) => (prompt.includes("bad") ? { status: 400 } : /item \d/.exec(prompt)[0]),
  });
  const submit = (stdin, ...options) => cli(stack, ["tasks", "submit", "-", ...options], { stdin });

  const faulty = await submit('{"prompt":"a"}\n\n{"promt":"b"}\n{"prompt":\n{"prompt":"c","priority":1000}\n{}');
  expect(faulty.code).toBe(2);
  expect(faulty.stderr).toMatch(
    /stdin:3: .*Did you mean "prompt".*stdin:4: not valid JSON.*stdin:5: priority.*stdin:6: give/s,
  );
  const refused = await submit(`\n${jsonl([{ prompt: "a" }, { prompt: "b", tools: ["nothing"] }])}`);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("stdin:3: tools: there is no tool") });
  expect((await stack.client.tasks.stats()).total).toBe(0);

  const saved =
    '\uFEFF{"prompt":"item 1","name":null}\r\n\r\n {"prompt":"bad","metadata":{"row":2}}\r\n{"prompt":"item 3"}';
  const waited = await submit(saved, "--wait", "--json", "--metadata", "file=one");
  expect(waited.code).toBe(1);
  expect(waited.lines().map((line) => JSON.parse(line))).toMatchObject([
    { result: "item 1" },
    { status: "failed", metadata: { file: "one", row: 2 } },
    { result: "item 3" },
  ]);
  expect(waited.stderr).toContain("2 completed, 1 failed");

  const many = Array.from({ length: 1100 }, (_, index) => ({ prompt: `task ${index}` }));
  const cutShort = await submit(jsonl(many.slice(0, 600)), "--queue", "idle");
  const [, key] = /--key (\S+)/.exec(cutShort.stderr);
  const whole = await submit(jsonl(many), "--queue", "idle", "--key", key);
  expect(whole.lines().slice(0, 600)).toEqual(cutShort.lines());
  const listed = await cliJson(stack, ["tasks", "list", "--all", "--queue", "idle"]);
  expect(listed.map(({ id }) => id).sort()).toEqual(whole.lines().sort());
  expect(listed).toHaveLength(1100);

  const cancel = ["tasks", "cancel", "--queue", "idle"];
  expect(await cli(stack, cancel)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Cancel 1,100 tasks? Add --force"),
  });
  // As a script's empty variable gives them.
  for (const blank of [[], [""], ["--search", ""]])
    expect((await cli(stack, ["tasks", "cancel", "--force", ...blank])).code).toBe(2);
  expect(await cliJson(stack, [...cancel, "--dry-run", "--force"])).toEqual([{ count: 1100, dry_run: true }]);
  expect(await cliJson(stack, [...cancel, "--force"])).toEqual([{ count: 1100, dry_run: false }]);
  expect(
    await cliJson(stack, ["tasks", "retry", "-s", "Failed", "--not-retried", "--since", "1h", "-f"]),
  ).toMatchObject([{ count: 1 }]);
});

test("one task is created, steered, forked and deleted, and errors are JSON too", async () => {
  const stack = await startApp({ script: ["first", "second"] });
  await cliJson(stack, ["queues", "pause", "default"]);
  const create = ["tasks", "create", "Count", "--key", "k", "--max-duration", "1h30m", "--tools", ""];
  const id = (await cli(stack, create)).stdout.trim();
  expect(await cliJson(stack, create)).toMatchObject([{ id, status: "queued", max_duration_seconds: 5400, tools: [] }]);
  await cliJson(stack, ["tasks", "steer", id, "In French"]);
  await cliJson(stack, ["queues", "resume", "default"]);
  expect(await cli(stack, ["tasks", "wait", id])).toMatchObject({ code: 0, stdout: "first\n" });
  expect(JSON.stringify(stack.model.requests[0].messages)).toContain("In French");
  const [fork] = await cliJson(stack, ["tasks", "fork", id, "Go on"]);
  expect((await cli(stack, ["tasks", "follow", fork.id])).stdout).toBe("second\n");
  await cliJson(stack, ["tasks", "delete", id, "--force"]);
  const gone = await cli(stack, ["tasks", "get", id, "--json"]);
  expect([gone.code, gone.stdout, JSON.parse(gone.stderr).error.code]).toEqual([1, "", "not_found"]);
  expect((await cli(stack, ["workers", "list"])).stdout).toMatch(/^ID +STATUS.*\n\S+ +live .*default/);
});

test("cronjobs, reminders and chat", async () => {
  const stack = await startApp({ script: "Good morning" });
  const json = async (...args) => (await cliJson(stack, args))[0];
  // Before the cronjob runs, since its result joins the conversation.
  const first = await json("chat", "Hello");
  expect((await cli(stack, ["chat", "--new"], { stdin: "Hello again" })).stdout).toBe("Good morning\n");
  expect((await cli(stack, ["chat", "--history"])).stdout).toMatch(/^user> Hello again\nassistant> Good morning\n/);
  expect((await cli(stack, ["chat", "--history", "--session", first.session_id])).stdout).toContain("user> Hello\n");

  const job = await json(
    "cronjobs",
    "create",
    "Greet",
    "--name",
    "Daily",
    "--schedule",
    "0 9 * * *",
    "--max-steps",
    "3",
  );
  expect(await json("cronjobs", "update", job.id, "--timezone", "Asia/Tokyo", "--priority", "-5")).toMatchObject({
    prompt: "Greet",
    next_run_at: expect.stringContaining("T00:00"),
    task: { max_steps: 3, priority: -5 },
  });
  expect((await json("cronjobs", "pause", job.id)).enabled).toBe(false);
  const { task_id } = await json("cronjobs", "run", job.id);
  expect((await cli(stack, ["cronjobs", "runs", job.id])).stdout).toContain(task_id);
  expect((await cli(stack, ["cronjobs", "preview", "0 9 * * 1", "--timezone", "Asia/Tokyo"])).stdout).toMatch(
    /T00:00.*Monday.*09:00/,
  );
  await json("cronjobs", "delete", job.id, "--force");
  expect(await json("cronjobs", "list")).toEqual({ data: [], next_cursor: null });

  const reminder = await json("reminders", "create", "Oven", "--in", "20 min");
  expect(Math.round((Date.parse(reminder.at) - Date.parse(reminder.created_at)) / 60_000)).toBe(20);
  const moved = await json("reminders", "update", reminder.id, "--at", "2099-01-31T09:00", "--timezone", "Asia/Tokyo");
  expect(moved.at).toBe("2099-01-31T00:00:00.000Z");
  await json("reminders", "cancel", reminder.id);
  expect((await cli(stack, ["reminders", "list"])).stdout).toMatch(/cancelled.*Oven/);
});

test("users, keys, settings and secrets", async () => {
  const stack = await startApp();
  const json = async (...args) => (await cliJson(stack, args))[0];
  await json("users", "create", "support", "--max-running", "2", "--max-cost-per-day", "5");
  const { limits } = await json("users", "update", "support", "--max-running", "none");
  expect([limits.max_running ?? null, limits.max_cost_usd_per_day]).toEqual([null, 5]);
  const env = { TASKHERD_API_KEY: (await cli(stack, ["keys", "create", "support", "--scope", "read"])).stdout.trim() };
  expect(await cliJson(stack, ["users", "get"], { env })).toMatchObject([{ name: "support", scope: "read" }]);
  await json("keys", "revoke", (await json("keys", "list", "support")).data[0].id, "support", "--force");
  expect(await cli(stack, ["tasks", "list"], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("TASKHERD_API_KEY"),
  });

  for (const [key, text, value] of [
    ["tasks.retentionDays", "30", 30],
    ["language", "1", "1"],
    ["builtinTools.webFetch.enabled", "Off", false],
    ["chat.tools", "list_files, read_file", ["list_files", "read_file"]],
  ]) {
    expect(await json("settings", "set", key, text)).toEqual({ key, value });
  }
  await json("settings", "reset", "tasks.retentionDays");
  expect((await cli(stack, ["settings", "get", "tasks.retentionDays"])).stdout).toBe("0\n");
  expect((await cli(stack, ["settings", "get", "timezon"])).stderr).toContain('Did you mean "timezone"?');

  await cliJson(stack, ["secrets", "set", "TOKEN", "--user", "customer-7"], { stdin: "s3cret\r\n" });
  expect((await json("secrets", "list")).data).toEqual([]);
  expect((await json("secrets", "list", "--user", "customer-7")).data).toMatchObject([{ name: "TOKEN" }]);
  await json("secrets", "delete", "TOKEN", "--force", "--user", "customer-7");
});

test("a client command loads no library but two, and sends the local admin's key to no other server", async () => {
  const stack = await startStack();
  const keys = [];
  const other = createServer((request, response) => {
    keys.push(request.headers.authorization);
    response.end('{"data":[],"next_cursor":null}');
  });
  await new Promise((listening) => other.listen(0, "127.0.0.1", listening));
  stack.defer(() => other.close());
  const hooks = stack.file(
    "hooks.mjs",
    `import { writeSync } from "node:fs";
    export const load = (url, context, next) => (writeSync(2, url + "\\n"), next(url, context));`,
  );
  const env = { TASKHERD_URL: `http://127.0.0.1:${other.address().port}` };
  const list = stack.command(["tasks", "list"], env, ["--no-warnings", "--loader", hooks]);
  expect(await list.exited).toBe(0);
  const libraries = new Set(list.stderr.match(/(?<=node_modules\/)[^/]+/g));
  expect([...libraries].sort()).toEqual(["commander", "eventsource-parser"]);
  expect(keys).toEqual([undefined]);
});
