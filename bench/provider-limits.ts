/** Three worker processes run a batch against a mock provider that allows 2,000 requests in any minute. */
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { rateLimited } from "../test/harness/rate-limit.ts";
import { type Setup, Stack } from "../test/harness/stack.ts";

const PER_MINUTE = 2000;
const WORKERS = 3;
const BATCH = 1000;
const { values } = parseArgs({
  options: {
    scale: { type: "string", default: "1" },
    setup: { type: "string", default: "postgres" },
    "window-seconds": { type: "string", default: "60" },
    /** Does not tell taskherd the limit, so that only the 429s slow it. */
    blind: { type: "boolean", default: false },
  },
});
const count = Math.round(5000 * Number(values.scale));
const model = rateLimited({ perMinute: PER_MINUTE, windowMs: 1000 * Number(values["window-seconds"]), latencyMs: 300 });

const stack = await Stack.start({ setup: values.setup as Setup, script: model.script });
try {
  stack.model.records = false;
  await stack.spawn("api");
  if (!values.blind) await stack.client.providers.update("openai", { requests_per_minute: PER_MINUTE });
  await Promise.all(Array.from({ length: WORKERS }, () => stack.spawn("worker")));
  for (let sent = 0; sent < count; sent += BATCH) {
    const tasks = Array(Math.min(BATCH, count - sent)).fill({ prompt: "Go", tools: [] });
    await stack.request("POST", "/v1/tasks/batch", { tasks });
  }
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
  console.log(`median busy slots: ${running.sort((a, b) => a - b)[running.length >> 1]}`);
  console.log(`suspensions a task: ${(waits / count).toFixed(2)}`);
} finally {
  await stack.stop();
}
