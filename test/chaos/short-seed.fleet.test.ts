import { expect, inject, test } from "vitest";
import { runChaos } from "./chaos.ts";

test("every promise holds through a short run of faults", { timeout: 400_000 }, async () => {
  const { violations, seen } = await runChaos({ setup: inject("stack").setup, seed: 1, tasks: 400, faults: 18 });
  expect(violations).toEqual([]);
  expect(seen.takeovers).toBeGreaterThan(0);
  expect(seen.completed).toBeGreaterThan(300);
});
