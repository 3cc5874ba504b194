import { appendEntries } from "@taskherd/core/tasks/append";
import { claimTasks } from "@taskherd/core/tasks/claim";
import { expect, test } from "vitest";
import { startApp } from "#harness";

const reply = (cost_usd, more = {}) => ({
  type: "model.replied",
  data: {
    key: "turn1",
    model: "openai:used",
    ms: 1,
    text: "a \\ 'b'",
    calls: [],
    ...more,
    usage: { input_tokens: 7, cached_tokens: 2, output_tokens: 3, cost_usd },
  },
});
const result = { type: "tool.finished", data: { key: "turn1/call1", name: "echo", ms: 1, text: "{x,\u001e}" } };

const CASES = [
  { entries: [result, result], stored: 2, steps: 0, cost: 0 },
  { entries: [result, reply(0.25)], stored: 2, steps: 1, cost: 0.25 },
  { entries: [reply(null)], stored: 1, steps: 1, cost: null },
  { entries: [reply(0.25, { aside: true })], stored: 1, steps: 0, cost: 0.25 },
  { entries: [reply(0.25), reply(0.25)], stored: 2, steps: 2, cost: 0.5 },
  ...[result, reply(1)].flatMap((entry) =>
    [{ epoch: 0 }, { seq: 0 }, { hasNews: true }].map((fault) => ({
      entries: [entry],
      ...fault,
      stored: 0,
      steps: 0,
      cost: 0,
    })),
  ),
];

test.each(["one by one", "together"])("steps that are stored %s are fenced, counted and billed", async (way) => {
  const stack = await startApp();
  // A worker that does nothing, and whose last beat is too recent for it to be judged lost.
  const [{ id: workerId }] = await stack.sql(`
    insert into workers (id, host, pid, version, application_name, queues, slots, shell, lease_ms, catalogue_hash, beat_at)
    select gen_random_uuid(), host, pid, version, 'none', '{}', slots, shell, 3600000, catalogue_hash, now() + '1 h'
    from workers returning id`);
  await stack.client.tasks.createMany(CASES.map(() => ({ prompt: "Go", queue: "idle", metadata: { team: "red" } })));
  const claimed = await claimTasks(stack.core, workerId, "idle", CASES.length, false);
  const appends = claimed.map(({ id, epoch, seq }, at) => ({ id, epoch, seq, ...CASES[at] }));
  for (const { id, hasNews } of appends) if (hasNews) await stack.client.tasks.steer(id, "Wait");

  const landed = [];
  for (const batch of way === "together" ? [appends] : appends.map((append) => [append]))
    landed.push(...(await appendEntries(stack.core, workerId, batch)).landed);

  for (const { id, entries, stored, steps, cost } of appends) {
    expect(landed.includes(id)).toBe(stored > 0);
    expect((await stack.events(id)).slice(1)).toMatchObject(
      entries.slice(0, stored).map((entry, at) => ({ ...entry, seq: at + 2 })),
    );
    const model = steps > 0 ? "openai:used" : "openai:scripted";
    expect(await stack.client.tasks.get(id)).toMatchObject({ steps, model, usage: { cost_usd: cost } });
  }
  expect((await stack.request("GET", "/v1/usage?group_by=metadata.team")).body.data).toMatchObject([
    { key: "red", calls: 5, input_tokens: 35, cached_tokens: 10, output_tokens: 15, cost_usd: 1 },
  ]);
});
