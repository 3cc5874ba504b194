import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { latch, startStack, until } from "#harness";

/** Each call is logged. The first call with `hang` never returns. */
const actionsFor = (log) => `
import { appendFileSync, readFileSync } from "node:fs";
export function registerActions(registry) {
  const logged = () => async (_state, { id, hang }) => {
    const isFirst = !readFileSync(${JSON.stringify(log)}, "utf8").includes(id);
    appendFileSync(${JSON.stringify(log)}, id + " ");
    if (hang && isFirst) await new Promise(() => {});
    return { [id]: true };
  };
  registry.send = logged();
  registry.look = Object.assign(logged(), { idempotent: true });
}`;

const WORKFLOW = `
nodes:
  - { name: first, uses: send, with: { id: first } }
  - { name: pay, uses: send, with: { id: pay, hang: true } }
  - { name: look, uses: look, with: { id: look, hang: true } }
  - name: agents
    type: dynamic_parallel
    items: [quick, slow]
    action: { uses: agent.run, with: { prompt: "{{ item }}", tools: [] } }
  - { name: last, fan_in: true, uses: send, with: { id: last } }
edges:
  - { from: first, to: pay, type: parallel, fan_in: last }
  - { from: first, to: look, type: parallel, fan_in: last }
  - { from: first, to: agents, type: parallel, fan_in: last }
`;

test("after kill -9, only idempotent calls run again, and no second child is made", async () => {
  const restarted = latch();
  const stack = await startStack({
    env: { TASKHERD_LEASE_SECONDS: "3" },
    script: async ({ prompt }) => {
      const word = /quick|slow/.exec(prompt)[0];
      if (word === "slow") await restarted.opened;
      return `${word} done`;
    },
  });
  const log = stack.file("calls.log", "");
  const calls = () => readFileSync(log, "utf8").trim().split(" ").sort();
  const files = [stack.file("actions.js", actionsFor(log))];
  const worker = (await stack.spawnAll({ files })).at(-1);
  const { id } = await stack.client.tasks.create({ workflow: WORKFLOW });
  await stack.model.request(1);
  await until(() => calls().length === 3);

  await worker.kill();
  await stack.spawn(stack.setup === "embedded" ? "start" : "worker", { files });
  restarted.open();
  const { pending } = await stack.client.tasks.wait(id);
  expect(pending).toMatchObject({
    kind: "interrupt",
    tool: "send",
    question: expect.stringContaining('"pay" is unknown'),
  });
  // The task is not paused for a moment when a child's ending wakes it.
  await until(async () => (await stack.request("POST", `/v1/tasks/${id}/resume`, {})).status === 400);
  await until(async () => (await stack.request("POST", `/v1/tasks/${id}/resume`, { action: "skip" })).status === 200);

  const { status, output } = await stack.client.tasks.wait(id);
  expect(status).toBe("completed");
  expect(calls()).toEqual(["first", "last", "look", "look", "pay"]);
  const agents = output.parallel_results[2].state.parallel_results;
  expect(agents.map(({ state }) => state.result)).toEqual(["quick done", "slow done"]);
  expect((await stack.request("GET", `/v1/tasks?parent_id=${id}`)).body.data).toHaveLength(2);
});
