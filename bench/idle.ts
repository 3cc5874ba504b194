// What waiting costs, and how long a start takes. --only start skips the first.
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { call } from "../test/harness/model.ts";
import type { Stack } from "../test/harness/stack.ts";
import { cpuOf, drained, flags, percentile, report, rssOf, scaled, submit, timed, withStack } from "./support.ts";

/** After a wait in which Node gives back the memory that it no longer uses. */
async function reportIdle(stack: Stack, label: string): Promise<void> {
  await sleep(scaled(45_000));
  const [before, ms] = [cpuOf(stack), scaled(20_000)];
  await sleep(ms);
  const shares = Object.entries(cpuOf(stack)).map(
    ([role, cpu]) => `${role} ${((100 * (cpu - before[role])) / ms).toFixed(1)}%`,
  );
  const redis = stack.redis && new Redis(stack.redis.url);
  const keys = redis ? `; ${await redis.dbsize().finally(() => redis.disconnect())} Redis keys` : "";
  report(label, `${shares.join(", ")} of a core; worker ${rssOf(stack.children.at(-1)).toFixed(0)} MiB${keys}`);
}

const script = ({ prompt }) =>
  prompt.includes("Ask") ? call("ask_user", { question: "Well?" }) : call("sleep", { seconds: 86_400 });
if (flags.only !== "start")
  await withStack({ script }, async (stack) => {
    await stack.spawnAll();
    const tools = ["ask_user", "sleep"];
    let waiting = 0;
    for (const total of [scaled(2000), scaled(100_000)]) {
      for (const prompt of ["Ask", "Sleep"]) await submit(stack, (total - waiting) / 2, { prompt, tools });
      const ms = await timed(() => drained(stack));
      if (waiting > 0)
        report("Tasks that start and suspend", `${(((total - waiting) / ms) * 1000).toFixed(0)} a second`);
      waiting = total;
      await reportIdle(stack, `Idle, with ${total} tasks paused or asleep`);
    }
  });

await withStack({ setup: "embedded" }, async (stack) => {
  const times = [];
  while (times.length < 6) {
    times.push(await timed(() => stack.spawn("start")));
    if (times.length < 6) await stack.children.at(-1).kill("SIGTERM");
  }
  report("taskherd start, the first time", `${(times[0] / 1000).toFixed(1)} s`);
  report("taskherd start, median of five more", `${(percentile(times.slice(1), 50) / 1000).toFixed(2)} s`);
  await reportIdle(stack, "Idle, embedded");
});
