import { action } from "taskherd";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { call, latch, startApp } from "#harness";
import { cli, cliJson, hasTerminal, inTerminal } from "#harness/cli";

// A test starts up to a dozen processes, one after another.
vi.setConfig({ testTimeout: 240_000 });

const NASTY = "a\x1b[2J\x1b]0;title\x07\x9b31m\rb";
const CONTROL = /(?!\n)\p{Cc}/u;

const pay = (paid: number[]) =>
  action({
    name: "pay",
    description: "Pays",
    schema: z.object({ cents: z.int() }),
    approval: true,
    handler: ({ cents }) => `paid ${paid.push(cents) && cents}`,
  });
const ASKS_THEN_PAYS = [
  call("ask_user", { question: "How much?" }),
  call("pay", { cents: 5 }),
  ({ results }) => results.join(" | "),
];
const newest = async (stack) => (await stack.client.tasks.list({ limit: 1, kind: ["agent", "chat"] })).data[0];

test("with no terminal, options answer a task and its subtasks, and the exit code tells how it stands", async () => {
  const paid = [];
  const stack = await startApp({ script: ASKS_THEN_PAYS, actions: [pay(paid)] });
  expect(await cli(stack, ["run", "Pay", "--answer", "five", "--approve"])).toMatchObject({
    code: 0,
    stdout: "five | paid 5\n",
  });
  expect((await cli(stack, ["run", "Pay", "--answer", "five", "--deny"])).code).toBe(0);
  const stuck = await cli(stack, ["run", "Pay", "--answer", "five"], { stdin: "yes\n" });
  expect(stuck).toMatchObject({
    code: 4,
    stdout: "",
    stderr: expect.stringMatching(/pay needs approval.*"cents": 5.*--approve/s),
  });
  expect((await newest(stack)).status).toBe("paused");
  expect(paid).toEqual([5]);

  const flow =
    "name: nested\nnodes:\n  - name: child\n    uses: agent.run\n    with: { prompt: Pay }\n    output: child\n";
  stack.file("flow.yml", flow);
  const [nested] = await cliJson(stack, ["run", "flow.yml", "--answer", "six", "--approve"]);
  expect(nested.output.child.result).toBe("six | paid 5");

  const waiting = stack.command(["run", "Pay", "--wait", "--deny"]);
  await waiting.waitFor(/\? How much/);
  await stack.client.tasks.resume((await newest(stack)).id, { message: "elsewhere" });
  expect([await waiting.exited, waiting.stdout]).toEqual([0, expect.stringMatching(/^elsewhere/)]);

  stack.model.script = { status: 401 };
  expect(await cli(stack, ["run", "Fail"])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("provider_error"),
  });
  const asked = stack.model.requests.length;
  for (const [args, cause] of [
    [["flwo.yaml"], "Cannot read flwo.yaml"],
    [["flow.yml", "--input", "{n: 1}"], "--input: not valid JSON"],
    [["Hello", "--input", "{}"], "--input is for a workflow"],
    [["Hello", "--max-cost", "1,5"], "Expected a number"],
    [[" "], "The prompt is empty"],
  ]) {
    expect(await cli(stack, ["run", ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  }
  expect(stack.model.requests).toHaveLength(asked);
});

test("Ctrl-C cancels a run, but only stops following", async () => {
  const stack = await startApp({ script: [call("list_files", { path: "." }), () => undefined] });
  const run = stack.command(["run", "Hang"]);
  const [, id] = await run.waitFor(/Task (\S+)\n/);
  const follower = stack.command(["tasks", "follow", id, "--json"]);
  await follower.waitFor(/tool\.finished/);
  expect(await follower.kill("SIGINT")).toBe(130);
  expect(JSON.parse(follower.stdout.split("\n")[0])).toMatchObject({ seq: 1, type: "task.started" });
  expect((await stack.client.tasks.get(id)).status).toBe("running");
  expect(await run.kill("SIGINT")).toBe(130);
  expect((await stack.client.tasks.get(id)).status).toBe("cancelled");
});

test("terminal escapes stay inert in every view of a task, and exact in JSON", async () => {
  const stack = await startApp({ script: [{ text: NASTY, ...call("ask_user", { question: NASTY }) }, NASTY] });
  const run = await cli(stack, ["run", NASTY, "--name", NASTY, "--answer", NASTY, "--metadata", `${NASTY}=${NASTY}`]);
  expect(run.stdout).toBe("a\\u001b[2J\\u001b]0;title\\u0007\\u009b31m\\u000db\n");
  const { id } = await newest(stack);
  const views = [
    ["list"],
    ["get", id],
    ["events", id],
    ["follow", id],
    ["get", id, "--json"],
    ["list", "--cursor", NASTY],
  ];
  for (const { stdout, stderr } of [run, ...(await Promise.all(views.map((args) => cli(stack, ["tasks", ...args]))))]) {
    expect(stdout + stderr).toMatch(/\S/);
    expect(stdout + stderr).not.toMatch(CONTROL);
  }
  expect(await cliJson(stack, ["tasks", "get", id])).toMatchObject([{ result: NASTY }]);
});

test.skipIf(!hasTerminal)(
  "a terminal is asked each question and approval, unless someone else answers first",
  async () => {
    const paid = [];
    const stack = await startApp({ script: ASKS_THEN_PAYS, actions: [pay(paid)] });
    const run = inTerminal(stack, ["run", "Pay"]);
    await run.type(/How much\?.*> /s, "five\r");
    await run.type(/Approve\?/, "maybe\r");
    await run.type(/maybe.*Approve\?/s, "Y\r");
    expect(await run.exited).toBe(0);
    expect(run.output).toContain("five | paid 5");

    const second = inTerminal(stack, ["run", "Pay"], { NO_COLOR: "1" });
    await second.waitFor(/How much\?.*> /s);
    const { id } = await newest(stack);
    await stack.client.tasks.resume(id, { message: "elsewhere" });
    await second.type(/Approve\?/, "\x03");
    expect(await second.exited).toBe(130);
    expect(second.stdout).not.toMatch(/\[3\dm/);
    expect(run.stdout).toMatch(/\[3\dm/);
    expect((await stack.client.tasks.get(id)).status).toBe("cancelled");
    expect(paid).toEqual([5]);
  },
);

test.skipIf(!hasTerminal)("a workflow's question stays open while another branch wakes it", async () => {
  const [began, mayEnd] = [latch(), latch()];
  const handler = () => {
    began.open();
    return mayEnd.opened;
  };
  const stack = await startApp({
    actions: [action({ name: "hold", description: "Holds", schema: z.object({}), handler })],
  });
  const flow = `name: two
config: { interrupt_before: [ask] }
nodes:
  - { name: ask }
  - { name: nap, steps: [{ uses: sleep, with: { seconds: 3600 } }, { uses: hold }] }
  - { name: join, fan_in: true }
edges:
  - { from: __start__, to: ask, type: parallel, fan_in: join }
  - { from: __start__, to: nap, type: parallel, fan_in: join }
`;
  const run = inTerminal(stack, ["run", stack.file("two.yaml", flow)]);
  await run.waitFor(/Go on\?/);
  await stack.advanceClock(3_600_000);
  await began.opened;
  await run.type(/Go on\?/, "y\r");
  await run.waitFor(/y\r/);
  mayEnd.open();
  expect(await run.exited).toBe(0);
});

test.skipIf(!hasTerminal)("a terminal gets a conversation, a progress bar and a hidden prompt", async () => {
  const stack = await startApp({ script: ["First reply", () => undefined] });
  const chat = inTerminal(stack, ["chat"]);
  await chat.type(/you> /, "Hello\rfrom a\rpaste");
  await chat.waitFor(/First reply.*you> /s);
  expect(stack.model.requests[0].prompt).toContain("Hello\nfrom a\npaste");
  await stack.client.reminders.create({ message: "Oven", in_seconds: 0.1 });
  await chat.type(/Oven.*you> /s, "Take your time\r");
  await stack.model.request(1);
  await chat.type(/working/, "\x03");
  await chat.type(/cancelled.*you> /s, "\x04");
  expect(await chat.exited).toBe(0);
  expect(chat.stdout.match(/Oven/g)).toHaveLength(1);

  stack.model.script = "done";
  const submit = inTerminal(stack, [
    "tasks",
    "submit",
    stack.file("two.jsonl", '{"prompt":"a"}\n{"prompt":"b"}\n'),
    "--wait",
  ]);
  expect(await submit.exited).toBe(0);
  expect(submit.output).toMatch(/░.*0\/2.*2 completed/s);

  const secret = inTerminal(stack, ["secrets", "set", "TOKEN"]);
  await secret.type(/Value of TOKEN/, "hunter2\r");
  expect(await secret.exited).toBe(0);
  expect(secret.stdout).not.toContain("hunter2");
  expect((await stack.client.secrets.list()).data).toMatchObject([{ name: "TOKEN" }]);
});
