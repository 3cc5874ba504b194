import { tidyTaskSearch } from "@taskherd/core/tasks/tidy-search";
import fc from "fast-check";
import { expect, test } from "vitest";
import { call, latch, startApp } from "#harness";

const TIMES = ["1T08:59:59.999", "1T09:00", "1T09:30", "1T11:00:00.001", "1T23:59", "2T00:10"].map((time) =>
  Date.parse(`2031-03-0${time}Z`),
);
const iso = (ms) => new Date(ms).toISOString();
const maybe = (...values) => fc.option(fc.constantFrom(...values), { nil: undefined, freq: 2 });
const moment = maybe(...TIMES.flatMap((time) => [time - 1, time, time + 1]).map(iso));

const filters = fc.record({
  created_after: moment,
  created_before: moment,
  model: maybe("openai:scripted", "openai:other"),
  retried: maybe(true, false),
  queue: maybe("default", "idle"),
  status: maybe(["queued"], ["running", "paused", "waiting"], ["completed", "failed", "cancelled"]),
});
const SPAN_LENGTH = { minute: 16, hour: 13, day: 10 };

function countsOf(tasks) {
  const counts = { queued: 0, running: 0, paused: 0, waiting: 0, completed: 0, failed: 0, cancelled: 0 };
  for (const { status } of tasks) counts[status]++;
  return counts;
}

test("counts, series, queues and metrics agree with the list, before and after the tallies are added up", async () => {
  const held = latch();
  const stack = await startApp({
    script: ({ prompt, turn }) =>
      prompt.includes("Hold")
        ? turn
          ? held.opened
          : call("list_tasks", {})
        : ({ Ask: call("ask_user", { question: "Go?" }), Fail: { status: 400 } }[/Ask|Fail/.exec(prompt)] ?? "ok"),
  });
  const { tasks, providers, queues } = stack.client;
  const price = { input: 1000, output: 1000 };
  await providers.update("openai", { models: ["scripted", "other"].map((id) => ({ id, price })) });
  for (const [round, time] of TIMES.entries()) {
    await stack.stopClock(iso(time));
    const model = round % 2 ? "openai:other" : undefined;
    const [done, failed, paused] = await Promise.all(
      ["End", "Fail", "Ask"].map((prompt) => tasks.run({ prompt, model })),
    );
    const [idle] = await tasks.createMany(Array(2).fill({ prompt: "idle", queue: "idle", model }));
    await tasks.create({ prompt: "later", run_at: "2040-01-01T00:00:00Z", model });
    if (round % 3 === 0) await tidyTaskSearch.run(stack.core);
    await tasks.fork(failed.id, { queue: "idle" });
    if (round % 3 === 1) await stack.event((await tasks.create({ prompt: "Hold", model })).id, "tool.finished");
    if (round < 2) await Promise.all([tasks.delete(done.id), tasks.cancel(idle.id)]);
    if (round === 3) await tasks.cancel(paused.id);
    if (round === 5) {
      // It goes back into its queue as a task that has started.
      await queues.pause("default");
      await tasks.resume(paused.id, { message: "Yes" });
    }
  }
  const listed = async (filter) => (await tasks.list({ ...filter, limit: 500 })).data;

  async function agrees(filter, span) {
    const by = filter.created_after && span;
    const [matches, stats] = await Promise.all([listed(filter), tasks.stats({ ...filter, by })]);
    expect([stats.total, stats.counts]).toEqual([matches.length, countsOf(matches)]);
    expect(stats.cost_usd).toBeCloseTo(
      matches.reduce((sum, { usage }) => sum + usage.cost_usd, 0),
      9,
    );
    if (!by) return;
    const spanOf = (time) => time.slice(0, SPAN_LENGTH[by]);
    const spans = [...new Set(matches.map(({ created_at }) => spanOf(created_at)))].sort();
    expect(stats.series.map(({ at, counts }) => [spanOf(at), counts])).toEqual(
      spans.map((each) => [each, countsOf(matches.filter(({ created_at }) => spanOf(created_at) === each))]),
    );
  }

  for (const seed of [1, 2]) {
    await fc.assert(fc.asyncProperty(filters, maybe("minute", "hour", "day"), agrees), { seed, numRuns: 150 });
    expect((await tasks.stats()).cost_usd).toBeGreaterThan(0);
    const { data } = (await stack.request("GET", "/v1/queues")).body;
    expect(data.filter(({ ready, running }) => ready + running > 0)).toMatchObject([
      { name: "default", ready: 1, running: 2, oldest_ready_seconds: 0 },
      { name: "idle", ready: 16, running: 0, oldest_ready_seconds: (TIMES[5] - TIMES[0]) / 1000 },
    ]);
    const metrics = (await stack.request("GET", "/metrics")).body;
    for (const [status, count] of Object.entries(countsOf(await listed({ queue: "default" }))))
      expect(metrics).toContain(`taskherd_tasks{queue="default",status="${status}"} ${count}\n`);
    await tidyTaskSearch.run(stack.core);
  }
});
