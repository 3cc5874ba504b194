import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { startStack, until } from "#harness";

test("a bell answers a ring that comes while it answers the last, and leaves no job behind", async () => {
  const stack = await startStack();
  const { transport } = (await stack.launch("api")).core.wakeups;
  const queue = transport.queue("door");
  stack.defer(queue.close);
  const ring = () => queue.instance.add("ready", {}, { deduplication: { id: "ready", keepLastIfActive: true } });
  await Promise.all([ring(), ring(), ring()]);
  expect(await queue.instance.getWaitingCount()).toBe(1);

  let answer = () => {};
  // It never looks unasked, so a ring that is lost would be waited for in vain.
  const bell = transport.bell("door", () => answer(), { drainDelay: 3600 });
  stack.defer(bell.close);
  for (const { instance } of [queue, bell]) instance.on("error", () => {});
  const ringAndWait = () => Promise.all([new Promise((resolve) => (answer = resolve)), ring()]);
  for (let round = 0; round < 20; round++) {
    // The rings meet the bell in different states, from still busy to at rest.
    await sleep(round);
    await ringAndWait();
    await ringAndWait();
    await until(async () => (await queue.instance.getJobCountByTypes("waiting", "active", "completed")) === 0);
  }
});
