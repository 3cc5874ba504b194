import { expect, test } from "vitest";
import { Timeline } from "../src/steps/timeline.ts";

/** Each event is its time in milliseconds, its type and its data. */
function fold(...events) {
  const timeline = new Timeline({ kind: "agent", created_at: new Date(0).toISOString() });
  for (const [index, [ms, type, data = {}]] of events.entries()) {
    const isLive = /\.(delta|progress)$|^tool\.started$/.test(type);
    timeline.add({ seq: isLive ? undefined : index + 1, type, at: new Date(ms).toISOString(), data });
  }
  return timeline;
}
const bars = (steps) => steps.map(({ label, start, end }) => `${label} ${start}-${end ?? ""}`);
const refund = { name: "refund", arguments: { usd: 5 } };

test("queue time, each try and a wait get their own bars, and live events add none", () => {
  const { steps } = fold(
    [10, "task.started", { worker_id: "first" }],
    [12, "model.delta", { key: "1", kind: "text", text: "Lost " }],
    [20, "model.retried", { key: "1", model: "m", ms: 10, error: { message: "cut off" } }],
    [32, "model.delta", { key: "1", kind: "text", text: "Ref" }],
    [40, "model.replied", { key: "1", model: "m", ms: 10, text: "Refunding", calls: [refund] }],
    [41, "model.delta", { key: "1", kind: "text", text: "unding" }],
    [42, "wait.began", { key: "1/call1", on: { kind: "person", ask: { kind: "approval" } } }],
    [42, "task.paused"],
    [90, "task.resumed", { key: "1/call1", approve: true, actor: "ops", arguments: { usd: 3 } }],
    [95, "task.continued", { worker_id: "second" }],
    [96, "tool.started", { key: "1/call1", name: "refund", arguments: {} }],
    [99, "tool.finished", { key: "1/call1", name: "refund", ms: 3, text: "sent" }],
    [99, "task.completed"],
  );
  expect(bars(steps)).toEqual([
    "Queued 0-10",
    "m 10-20",
    "m 30-40",
    "Waiting for approval 42-90",
    "Queued 90-95",
    "refund 96-99",
  ]);
  expect(steps.slice(1)).toMatchObject([
    { failed: true, text: "cut off", worker: "first" },
    { text: "Refunding" },
    { details: "Approved by ops." },
    {},
    { input: { usd: 3 }, worker: "second" },
  ]);
});

test("a model call lists what came since the last reply, which a call on the side does not use up", () => {
  const { steps } = fold(
    [1, "task.started"],
    [2, "model.replied", { key: "1", model: "first", ms: 1, calls: [refund] }],
    [3, "tool.finished", { key: "1/call1", name: "refund", ms: 1, text: "sent" }],
    [4, "model.replied", { key: "judge", model: "judge", ms: 1, aside: true }],
    [5, "task.steered", { message: "Be brief" }],
    [6, "model.replied", { key: "2", model: "second", ms: 1 }],
  );
  const news = steps.filter(({ kind }) => kind === "model").map((step) => step.news?.map(({ text }) => text));
  expect(news).toEqual([[], undefined, ["sent", "Be brief"]]);
});

test("a page opened during a call shows that call, and a fork starts its own time", () => {
  const before = [
    [1, "task.started"],
    [5, "model.replied", { key: "1", model: "m", ms: 4, calls: [refund] }],
  ];
  expect(bars(fold(...before).shown(true)).at(-1)).toBe("refund 5-");
  const fork = fold(...before, [9, "task.cancelled"], [500, "task.forked", { from: "old" }], [510, "task.continued"]);
  expect(bars(fork.steps)).toEqual(["Queued 500-510", "Goes on from an earlier task 500-500"]);
});
