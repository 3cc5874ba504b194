// Replays recorded agent runs through the agent program and counts those that loop detection stops.
//   npx tsx bench/loops.ts [traces.jsonl.gz] [--nudge]
// A line of the file is {id, source, label: "healthy" | "stuck", steps: [{tool, args, output, is_error}]}.
// Nothing in it is executed. With --nudge, each threshold is also moved down and up, one at a time.
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { gunzipSync } from "node:zlib";
import type { JsonObject } from "@taskherd/contract/json";
import { settings } from "@taskherd/contract/settings";
import { THRESHOLDS, type Thresholds } from "@taskherd/engine/agent/loops/rules";
import { agentProgram } from "@taskherd/engine/agent/program";
import { Progress } from "@taskherd/engine/progress";

interface Run {
  id: string;
  source: string;
  label: "healthy" | "stuck";
  steps: { tool: string; args: JsonObject; output: string; is_error: boolean }[];
}

const TARGET = { stuckShare: 0.8, healthyStops: 3 };
const { loopDetection } = settings.parse({}).tasks;
const usage = { input_tokens: 0, cached_tokens: 0, output_tokens: 0, cost_usd: null };
const program = agentProgram({
  overlaps: () => false,
  loopDetection: () => loopDetection,
  contextWindow: () => undefined,
  overheadTokens: () => 0,
});

function replay(run: Run): Run & { warned: boolean; stopped: boolean } {
  const progress = new Progress(program, { prompt: run.id, max_steps: 1_000_000, max_duration_seconds: 3600 });
  let warned = false;
  for (let done = 0; ; ) {
    const due = progress.next();
    if (!Array.isArray(due)) {
      return { ...run, warned, stopped: due.status === "failed" && due.error.code === "loop_detected" };
    }
    const [effect] = due;
    const step = run.steps[done];
    if (effect?.do === "record") {
      warned ||= effect.entry.type === "loop.warned";
      progress.apply(effect.entry);
    } else if (!effect || !step) {
      return { ...run, warned, stopped: false };
    } else if (effect.do === "model") {
      const calls = [{ id: "", name: step.tool, arguments: step.args }];
      progress.apply({ type: "model.replied", data: { key: effect.key, model: "", ms: 0, text: "", calls, usage } });
    } else {
      const result = { text: step.output, is_error: step.is_error || undefined };
      progress.apply({ type: "tool.finished", data: { key: effect.key, name: step.tool, ms: 0, ...result } });
      done++;
    }
  }
}

function tally(runs: ReturnType<typeof replay>[]) {
  const stuck = runs.filter((run) => run.label === "stuck");
  const healthy = runs.filter((run) => run.label === "healthy");
  return {
    stuck: stuck.length,
    "stuck stopped": stuck.filter((run) => run.stopped).length,
    healthy: healthy.length,
    "healthy warned": healthy.filter((run) => run.warned).length,
    "healthy stopped": healthy.filter((run) => run.stopped).length,
  };
}

function nudged(runs: Run[]): Record<string, ReturnType<typeof tally>> {
  const rows: ReturnType<typeof nudged> = {};
  for (const [name, value] of Object.entries(THRESHOLDS) as [keyof Thresholds, number][]) {
    const by = value < 1 || name.endsWith("Score") ? 0.25 : 1;
    for (const moved of [value - by, value + by]) {
      THRESHOLDS[name] = moved;
      rows[`${name} = ${moved}`] = tally(runs.map(replay));
    }
    THRESHOLDS[name] = value;
  }
  return rows;
}

const { values, positionals } = parseArgs({ options: { nudge: { type: "boolean" } }, allowPositionals: true });
const file = positionals[0] ?? fileURLToPath(new URL("../../shared/traces/dev.jsonl.gz", import.meta.url));
if (!existsSync(file)) {
  console.error(`No traces at ${file}. They are not part of this repository: pass a file (see docs/guards.md).`);
  process.exit(2);
}
const lines = gunzipSync(readFileSync(file)).toString().trim().split("\n");
const runs = lines.map((line) => JSON.parse(line) as Run);
const results = runs.map(replay);
const sources = [...new Set(runs.map((run) => run.source))];
const all = tally(results);
const bySource = sources.map((source) => [source, tally(results.filter((run) => run.source === source))]);
console.table({ ...Object.fromEntries(bySource), all });
for (const run of results) if (run.stopped && run.label === "healthy") console.log(`Stopped though healthy: ${run.id}`);
if (values.nudge) console.table(nudged(runs));

const share = all["stuck stopped"] / all.stuck;
console.log(`Stopped ${(share * 100).toFixed(1)}% of the stuck runs and ${all["healthy stopped"]} healthy ones.`);
if (share < TARGET.stuckShare || all["healthy stopped"] > TARGET.healthyStops) process.exitCode = 1;
