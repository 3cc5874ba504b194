// Runs examples/classify-records on 50,000 records.
import { deepStrictEqual } from "node:assert";
import { classifying } from "../test/harness/classifying.ts";
import { openStack, scaled } from "./support.ts";

const count = scaled(50_000);
const stack = await openStack({ setup: "postgres" });
try {
  await stack.spawnAll();
  const { run, asked, expected } = classifying(stack, count);
  const startedAt = performance.now();
  const results = await run();
  const seconds = (performance.now() - startedAt) / 1000;
  deepStrictEqual({ results, asked }, expected);
  console.log(`records classified and exported: ${results.length}`);
  console.log(`tasks retried: ${(await stack.client.tasks.stats({ retried: true })).total}`);
  console.log(`seconds: ${seconds.toFixed(1)}`);
} finally {
  await stack.stop();
}
