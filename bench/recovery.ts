// How soon work goes on after a fault, with default settings.
import { setTimeout as sleep } from "node:timers/promises";
import type { Stack } from "../test/harness/stack.ts";
import { drained, echoFile, echoing, report, scaled, submit, timed, withStack } from "./support.ts";

async function takeover(stack: Stack, signal: NodeJS.Signals): Promise<number> {
  const asked = () => new Promise<void>((resolve) => (stack.model.script = () => void resolve()));
  const holder = await stack.spawn("worker");
  const [, { id }] = await Promise.all([asked(), stack.client.tasks.create({ prompt: "Hold on" })]);
  const other = await stack.spawn("worker");
  await sleep(2000 + 1000 * Math.random());
  const ms = await timed(() => Promise.all([asked(), holder.signal(signal)]));
  await stack.client.tasks.cancel(id);
  await Promise.all([holder.kill(), other.kill("SIGTERM")]);
  return ms;
}

await withStack({}, async (stack) => {
  await stack.spawn("api");
  for (const [fault, signal, count] of [
    ["kill -9", "SIGKILL", 5],
    ["a freeze", "SIGSTOP", 3],
  ] as const) {
    const times = [];
    while (times.length < scaled(count)) times.push(await takeover(stack, signal));
    report(
      `From ${fault} to the next model call, slowest of ${times.length}`,
      `${(Math.max(...times) / 1000).toFixed(1)} s`,
    );
  }
});

await withStack({ script: echoing(10, { ms: 300 }) }, async (stack) => {
  const start = (role) => stack.spawn(role, { files: echoFile(stack) });
  const fleet = await Promise.all(["api", "worker", "worker"].map(start));
  async function underLoad(label: string, fault: () => Promise<void>): Promise<void> {
    const count = scaled(1500);
    await submit(stack, count, { prompt: "Work", tools: ["echo"] });
    await sleep(1000);
    await fault();
    await drained(stack);
    const [{ unknown }] = await stack.sql(
      "select count(*) as unknown from journal where type = 'tool.finished' and data->>'unknown' = 'true'",
    );
    report(`${label}, under ${count} tasks`, `none failed, ${unknown} outcomes unknown`);
  }
  await underLoad("A rolling restart", async () => {
    for (const [index, role] of ["api", "worker", "worker"].entries()) {
      await fleet[index].kill("SIGTERM");
      await start(role);
    }
  });
  await underLoad(`Postgres down for ${scaled(60)} s`, async () => {
    await stack.postgres.crash();
    await sleep(scaled(60) * 1000);
    await stack.postgres.start();
  });
});
