// Runs examples/classify-records on 50,000 records. Build, then run: npx tsx bench/classify.ts [--scale 0.1]
import { deepStrictEqual } from "node:assert";
import { parseArgs } from "node:util";
import { classifying } from "../test/harness/classifying.ts";
import { Stack } from "../test/harness/stack.ts";

const { values } = parseArgs({ options: { scale: { type: "string", default: "1" } } });
const count = Math.round(50_000 * Number(values.scale));
const stack = await Stack.start({ setup: "postgres" });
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
