// The driver: runs each chosen scenario on a fresh copy of each chosen system and prints the tables.
import { writeFileSync } from "node:fs";
import { basename, extname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { connectLoad } from "./driver/load.mjs";
import { renderTables } from "./driver/report.mjs";
import { SCENARIOS } from "./driver/scenarios.mjs";
import { Stack } from "./driver/stack.mjs";
import { watchNoise } from "./driver/usage.mjs";

const USAGE = `usage: node run.mjs [options] SYSTEM...
  SYSTEM               a name from adapters/, or the path of an adapter file
  --scenarios a,b      any of ${Object.keys(SCENARIOS).join(", ")} (default: throughput)
  --quick              small sizes and one repeat
  --tasks N, --steps N, --in-flight N, --warmup N, --repeats N
                       override a size in every chosen scenario
  --workers N          worker processes per system (default 2)
  --model-client NAME  the peers' model client: openai (default) or undici
  --base-port N        first of up to 100 loopback ports (default 22000)
  --timeout N          seconds allowed for one run (default 600)
  --json FILE          also write every run to FILE`;

const SIZE_OPTIONS = { tasks: "tasks", steps: "steps", inFlight: "in-flight", warmup: "warmup", repeats: "repeats" };
const { values: options, positionals: systemNames } = parseArgs({
  allowPositionals: true,
  options: {
    ...Object.fromEntries(Object.values(SIZE_OPTIONS).map((name) => [name, { type: "string" }])),
    scenarios: { type: "string", default: "throughput" },
    quick: { type: "boolean" },
    workers: { type: "string", default: "2" },
    "model-client": { type: "string", default: "openai" },
    "base-port": { type: "string", default: "22000" },
    timeout: { type: "string", default: "600" },
    json: { type: "string" },
    help: { type: "boolean" },
  },
});
const scenarioNames = options.scenarios.split(",");
const valid =
  systemNames.length > 0 &&
  scenarioNames.every((name) => name in SCENARIOS) &&
  ["openai", "undici"].includes(options["model-client"]) &&
  [...Object.values(SIZE_OPTIONS), "workers", "base-port", "timeout"].every((name) =>
    /^[1-9]\d*$/.test(options[name] ?? "1"),
  );
if (options.help || !valid) {
  console.error(USAGE);
  process.exit(options.help ? 0 : 2);
}

async function loadAdapter(name) {
  const file = extname(name) ? resolve(name) : join(import.meta.dirname, "adapters", `${name}.mjs`);
  return { name: basename(file, extname(file)), ...(await import(pathToFileURL(file))).default };
}

function sizeOf(scenario) {
  const size = { ...scenario.full, ...(options.quick && scenario.quick) };
  for (const [key, name] of Object.entries(SIZE_OPTIONS)) if (options[name]) size[key] = Number(options[name]);
  return size;
}

let stack;
let interrupted = false;
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, async () => {
    interrupted = true;
    await stack?.stop();
    process.exit(130);
  });
}

async function runOnce(adapter, scenario, size) {
  stack = new Stack({
    basePort: Number(options["base-port"]),
    workerCount: Number(options.workers),
    modelClient: options["model-client"],
    inFlight: size.inFlight ?? size.tasks,
  });
  let load;
  async function measure() {
    await stack.startModel();
    const system = await adapter.start(stack);
    load = await connectLoad(adapter, system, stack.modelUrl);
    await load.runMany({ tasks: size.warmup, steps: 10 });
    const noise = watchNoise(stack.processes);
    const metrics = { ...(await scenario.run({ load, stack, system }, size)), noisePercent: noise() };
    const { duplicates, ...checked } = await load.verify();
    return { metrics: { ...metrics, duplicates }, checked };
  }
  async function timeout() {
    await sleep(1000 * options.timeout, null, { ref: false });
    throw new Error(`not finished after ${options.timeout} s`);
  }
  try {
    return await Promise.race([measure(), timeout()]);
  } catch (error) {
    if (!interrupted) console.error(error, `\n${stack.logTails()}`);
    return { error: error.message };
  } finally {
    await load?.close();
    await stack.stop();
  }
}

const adapters = await Promise.all(systemNames.map(loadAdapter));
const runs = [];
for (const scenario of scenarioNames) {
  const size = sizeOf(SCENARIOS[scenario]);
  // Systems take turns within each repeat, so that drift in the machine's speed touches them all alike.
  for (let repeat = 0; repeat < size.repeats; repeat++) {
    for (const adapter of adapters) {
      const outcome = await runOnce(adapter, SCENARIOS[scenario], size);
      console.error(
        scenario,
        adapter.name,
        JSON.stringify(outcome, (_, value) => (typeof value === "number" ? +value.toFixed(2) : value)),
      );
      runs.push({
        scenario,
        system: adapter.name,
        size,
        workers: Number(options.workers),
        modelClient: options["model-client"],
        ...outcome,
      });
      if (options.json) writeFileSync(options.json, JSON.stringify(runs, null, 2));
    }
  }
}
console.log(renderTables(runs));
process.exit(runs.some((run) => run.error) ? 1 : 0);
