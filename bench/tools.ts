// What heavy tool calls cost the worker that runs them: event-loop stalls and memory.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { Workspaces } from "@taskherd/core/workspace/workspaces";
import { openShell } from "@taskherd/tools/shell/shell";
import { pageText } from "@taskherd/tools/web/page-text";

const dataDir = await mkdtemp(join(tmpdir(), "taskherd-bench-"));
const workspaces = new Workspaces(dataDir);
const shell = await openShell({ mode: process.env.TASKHERD_SHELL, dataDir, workspaces, allowHosts: "" });
console.log(shell.notice);

async function run(script: string, expected: number | null = 0): Promise<void> {
  const signal = new AbortController().signal;
  const { exitCode, output } = await shell.run("bench", { script, variables: {}, timeoutMs: 60_000, signal });
  if (exitCode !== expected) throw new Error(`${script} ended with ${exitCode}: ${output.slice(0, 200)}`);
}

async function measure(name: string, work: () => Promise<unknown>): Promise<void> {
  const delay = monitorEventLoopDelay({ resolution: 1 });
  const before = process.memoryUsage.rss();
  let peak = before;
  const sampler = setInterval(() => {
    peak = Math.max(peak, process.memoryUsage.rss());
  }, 5);
  delay.enable();
  await sleep(10);
  const startedAt = performance.now();
  await work();
  const took = performance.now() - startedAt;
  await sleep(10);
  delay.disable();
  clearInterval(sampler);
  const ms = (nanoseconds: number): string => `${(nanoseconds / 1e6).toFixed(1)} ms`;
  const stalls = `loop delay p99 ${ms(delay.percentile(99))}, max ${ms(delay.max)}`;
  console.log(`${name}: ${took.toFixed(0)} ms; ${stalls}; memory +${((peak - before) / 2 ** 20).toFixed(0)} MiB`);
}

try {
  await measure("20 empty commands in turn", async () => {
    for (let count = 0; count < 20; count++) await run("true");
  });
  await measure("50 of `sleep 3` at once", () => Promise.all(Array.from({ length: 50 }, () => run("sleep 3"))));
  await measure("yes", () => run("yes", null));
  await measure("cat of a 1 GB file", () => run("truncate -s 1G big; cat big", null));
  await pageText("");
  for (const piece of ["<div>", "a<br>", "<pre>\n "]) {
    await measure(`5 MB of ${JSON.stringify(piece)} to text`, () => pageText(piece.repeat(5e6 / piece.length)));
  }
} finally {
  await rm(dataDir, { recursive: true });
}
