import fc from "fast-check";
import { expect, test } from "vitest";
import { giveTurns, MAX_HELD_MS, roomAtGate } from "../src/providers/turns.ts";

const count = (max) => fc.nat({ max });
const limit = (max) => fc.option(fc.integer({ min: 1, max }), { nil: undefined });
const limits = fc.record({ requests_per_minute: limit(5000), max_concurrency: limit(20) });
const traffic = fc.record({ backlogMs: count(8000), gapMs: count(8000), calls: count(25), waiting: count(25) });
const line = fc.array(fc.record({ ahead: fc.boolean() }), { maxLength: 60, size: "max" });

test("turns keep both limits and hold no slot for long, and an idle provider always takes a call", () => {
  const property = fc.property(limits, traffic, line, (limits, traffic, line) => {
    const { requests_per_minute: rate, max_concurrency: places = Infinity } = limits;
    const starts = giveTurns(limits, traffic, line).filter((turn) => typeof turn === "number");
    expect(starts.length).toBeLessThanOrEqual(Math.max(0, places - traffic.calls));
    for (const [index, start] of starts.entries()) {
      expect(start).toBeLessThanOrEqual(MAX_HELD_MS);
      if (rate) expect(start).toBeGreaterThanOrEqual(traffic.backlogMs + (index * 60_000) / rate - 1e-6);
    }
    const idle = { ...traffic, backlogMs: 0, calls: 0, waiting: 0 };
    expect(roomAtGate(limits, idle)).toBeGreaterThan(0);
    expect(giveTurns(limits, idle, [{ ahead: false }])).toEqual([0]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
