/** Three worker processes run a batch against a mock provider that allows 2,000 requests in any minute. */
import { setTimeout as sleep } from "node:timers/promises";
import { rateLimited } from "../test/harness/rate-limit.ts";
import { flags, openStack, percentile, scaled, submit } from "./support.ts";

const PER_MINUTE = 2000;
const WORKERS = 3;
const count = scaled(5000);
const model = rateLimited({ perMinute: PER_MINUTE, windowMs: 60_000, latencyMs: 300 });

const stack = await openStack({ script: model.script });
try {
  await stack.spawn("api");
  // With --blind, taskherd is not told the limit, and only the 429s slow it.
  if (!flags.blind) await stack.client.providers.update("openai", { requests_per_minute: PER_MINUTE });
  await Promise.all(Array.from({ length: WORKERS }, () => stack.spawn("worker")));
  await submit(stack, count, { prompt: "Go", tools: [] });
  const running: number[] = [];
  let tally: { running: number; failed: number; ended: number };
  do {
    await sleep(1000);
    [tally] = await stack.sql(`
      select count(*) filter (where status = 'running')::int as running, count(*) filter (where status = 'failed')::int as failed,
        count(finished_at)::int as ended from tasks`);
    running.push(tally.running);
  } while (tally.ended < count);

  const [{ waits }] = await stack.sql("select count(*)::int as waits from journal where type = 'task.waiting'");
  console.log(`tasks: ${count}`);
  console.log(`failed tasks: ${tally.failed}`);
  console.log(`requests a minute: ${model.rate().toFixed(0)}`);
  console.log(`share of the limit: ${((100 * model.rate()) / PER_MINUTE).toFixed(1)}%`);
  console.log(`refused: ${((100 * model.refused) / (model.refused + model.accepted.length)).toFixed(2)}%`);
  console.log(`median busy slots: ${percentile(running, 50)}`);
  console.log(`suspensions a task: ${(waits / count).toFixed(2)}`);
} finally {
  await stack.stop();
}
