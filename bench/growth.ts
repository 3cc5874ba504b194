// Lists and counts with 1,000,000 finished and 1,000,000 queued tasks stored.

import { seedTasks } from "./seed-tasks.ts";
import { openStack, percentile, scaled } from "./support.ts";

const REPEATS = 40;
const each = scaled(1_000_000);

const stack = await openStack({ setup: "postgres" });
try {
  await stack.spawn("api");
  const { parentId, cronjobId, timeOf } = await seedTasks(stack, each);
  // A worker adds up the tallies. This one takes no task.
  await stack.spawn("worker", { env: { TASKHERD_QUEUES: "none" } });
  const filters = [
    "",
    ...["queued", "completed", "failed", "paused", "completed,failed"].map((status) => `status=${status}`),
    "kind=workflow",
    "kind=chat",
    "queue=default",
    "queue=reports",
    "queue=none",
    "trigger=cronjob",
    `parent_id=${parentId}`,
    `cronjob_id=${cronjobId}`,
    "error_code=max_steps",
    "error_code=worker_lost",
    "retried=true",
    "retried=false&status=failed",
    "q=invoice",
    "q=customer 777",
    "q=nowhere",
    `created_after=${timeOf(0.995)}`,
    `created_before=${timeOf(0.25)}`,
    "metadata.team=team3",
    "metadata.run=run3",
    "metadata.run=run3&status=failed",
    "metadata.team=team3&status=completed",
    "metadata.record=777",
    "model=none",
    "model=openai:large",
    "model=openai:small",
    "user_id=all",
    "user_id=all&status=completed",
  ];
  for (const filter of filters) {
    const [list, stats] = [await measure(`/v1/tasks?${filter}`), await measure(`/v1/tasks/stats?${filter}`)];
    if (list.body.data.length !== Math.min(50, stats.body.total)) throw new Error(`${filter}: list and stats disagree`);
    const label = filter.replace(/=[\w:.-]{24,}/, "=…") || "no filter";
    console.log(`${label} (${stats.body.total} matches): list p95 ${list.p95} ms, stats p95 ${stats.p95} ms`);
  }
  const charts = ["hour", "day"].map((by) => `/v1/tasks/stats?by=${by}&created_after=${timeOf(0)}`);
  for (const path of ["/v1/queues", "/metrics", ...charts])
    console.log(`${path.split("&")[0]}: p95 ${(await measure(path)).p95} ms`);
} finally {
  await stack.stop();
}

async function measure(path: string) {
  const times = [];
  // Slow answers are asked for fewer times, and then their p95 is the slowest.
  for (const endAt = performance.now() + 2000; ; ) {
    const startedAt = performance.now();
    const { status, body } = await stack.request("GET", path);
    if (status !== 200) throw new Error(`${path}: ${JSON.stringify(body)}`);
    times.push(performance.now() - startedAt);
    if (times.length < REPEATS && performance.now() < endAt) continue;
    return { body, p95: percentile(times, 95).toFixed(1) };
  }
}
