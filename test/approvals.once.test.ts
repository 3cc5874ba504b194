import { action } from "taskherd";
import { expect, test } from "vitest";
import { z } from "zod";
import { call, calls, startApp, startStack, until } from "#harness";
import { member } from "#harness/users";

function payments() {
  const paid = [];
  const schema = z.object({ amount: z.number().max(1000) });
  const handler = ({ amount }) => `paid ${paid.push(amount) && amount}`;
  const approval = ({ amount }) => amount > 100;
  return { paid, actions: [action({ name: "pay", description: "Pays.", schema, approval, handler })] };
}
const report = ({ results }) => JSON.stringify(results);

test("calls wait one at a time, edits are checked again, silence refuses, and the journal says who decided", async () => {
  const { paid, actions } = payments();
  const amounts = [5, 200, 300, 400, 500];
  const stack = await startApp({
    actions,
    script: [calls(...amounts.map((amount) => call("pay", { amount }))), report],
  });
  const ada = await member(stack, "ada");
  const { tasks } = ada.client;
  const { id } = await tasks.create({ prompt: "pay", pause_timeout_seconds: 600, loop_detection: false });
  async function pendingFor(amount) {
    const { pending } = await tasks.wait(id);
    expect(pending).toMatchObject({
      kind: "approval",
      tool: "pay",
      arguments: { amount },
      expires_at: expect.any(String),
    });
    return pending.id;
  }

  const first = await pendingFor(200);
  expect(paid).toEqual([5]);
  const edit = { approve: true, arguments: { amount: 150 }, pending_id: first, actor: "ada@example.com" };
  const clicks = await Promise.allSettled([tasks.resume(id, edit), tasks.resume(id, edit)]);
  expect(clicks.map(({ reason }) => reason?.status).sort()).toEqual([409, undefined]);
  await pendingFor(300);
  await tasks.resume(id, { approve: true, arguments: { amount: 5000 } });
  await pendingFor(400);
  await stack.client.tasks.resume(id, { approve: false, message: "too much" });
  await pendingFor(500);
  await stack.advanceClock(601_000);
  await stack.event(id, "task.completed");

  expect(paid).toEqual([5, 150]);
  expect(JSON.parse((await tasks.get(id)).result)).toEqual(
    [/^paid 5$/, /changed its arguments.*\npaid 150$/, /amount/, /refused.*too much/, /in time/].map((text) =>
      expect.stringMatching(text),
    ),
  );
  const decisions = (await stack.events(id)).filter(({ type }) => type === "task.resumed").map(({ data }) => data);
  expect(decisions).toMatchObject([
    { approve: true, user_id: ada.id, actor: "ada@example.com" },
    { approve: true, user_id: ada.id },
    { approve: false, user_id: (await stack.client.me()).id },
    { timed_out: true },
  ]);
});

test("approve_tools holds in a grandchild", async () => {
  const { paid, actions } = payments();
  const next = { parent: "child", child: "grandchild" };
  const delegate = ({ prompt }) => {
    const name = next[/^\w+/.exec(prompt)[0]];
    return name ? call("create_task", { name, prompt: name }) : call("pay", { amount: 1 });
  };
  const stack = await startApp({ actions, script: [delegate, "done"] });
  const { tasks } = stack.client;
  await tasks.create({ prompt: "parent", approve_tools: ["pay"] });
  const paused = await until(async () => (await tasks.list({ status: ["paused"] })).data[0]);
  expect([paused.name, paused.pending.tool, paid]).toEqual(["grandchild", "pay", []]);
  await tasks.wait(paused.id, { onPause: () => ({ approve: true }) });
  expect(paid).toEqual([1]);
});

test("with TASKHERD_SHELL=approve only an admin lets a command run, whichever worker asked first", async () => {
  const stack = await startStack({ script: [call("shell", { command: "echo ran" }), ({ results }) => results[0]] });
  const unconfined = await stack.spawn("start", { env: { TASKHERD_SHELL: "host" } });
  await unconfined.waitFor(/Shell: host\./);
  const ada = await member(stack, "ada");
  const { tasks } = ada.client;
  const askedEarlier = await tasks.run({ prompt: "run", approve_tools: ["shell"] });
  await unconfined.kill("SIGTERM");

  const server = await stack.spawn("start", { env: { TASKHERD_SHELL: "approve" } });
  await server.waitFor(/Shell: approve\..*bubblewrap/);
  await tasks.resume(askedEarlier.id, { approve: true, arguments: { command: "echo edited" } });
  const again = await tasks.wait(askedEarlier.id);
  expect(again.pending).toMatchObject({ admin_only: true, arguments: { command: "echo edited" } });
  await stack.client.tasks.resume(askedEarlier.id, { approve: true });
  expect((await tasks.wait(askedEarlier.id)).result).toMatch(/\nedited\n$/);

  const asZoe = { "taskherd-user": "zoe" };
  const hers = (await stack.request("POST", "/v1/tasks", { prompt: "run" }, asZoe)).body;
  const own = await tasks.run({ prompt: "run" });
  await stack.client.tasks.wait(hers.id);
  await expect(tasks.resume(own.id, { approve: true })).rejects.toMatchObject({ status: 403 });
  expect((await stack.request("POST", `/v1/tasks/${hers.id}/resume`, { approve: true }, asZoe)).status).toBe(403);
  expect((await tasks.wait(own.id, { onPause: () => ({ approve: false }) })).result).toContain("refused");
  expect((await stack.client.tasks.wait(hers.id, { onPause: () => ({ approve: true }) })).result).toBe("ran\n");
});
