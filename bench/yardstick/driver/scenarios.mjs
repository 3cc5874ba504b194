// The scenarios. `full` and `quick` are their sizes; `run` gets a started, warmed-up system and returns numbers.
import { setTimeout as sleep } from "node:timers/promises";
import { percentile, sum } from "./numbers.mjs";
import { cpuSnapshot, memorySnapshot } from "./usage.mjs";

/** Growth of each counter, per task. */
const perTask = (before, after, tasks) =>
  Object.fromEntries(Object.keys(after).map((key) => [key, (after[key] - before[key]) / tasks]));

const throughput = {
  full: { tasks: 1000, steps: 10, inFlight: 256, warmup: 200, repeats: 3 },
  quick: { tasks: 300, warmup: 50, repeats: 1 },
  async run({ load, stack }, { tasks, steps, inFlight }) {
    const before = cpuSnapshot(stack.processes);
    const seconds = await load.runMany({ tasks, steps, inFlight });
    const { driver, model, ...cpuByRole } = perTask(before, cpuSnapshot(stack.processes), tasks);
    return {
      tasksPerSecond: tasks / seconds,
      cpuMsPerTask: sum(Object.values(cpuByRole)),
      cpuByRole,
      harnessCpuMs: driver + model,
    };
  },
};

const latency = {
  full: { tasks: 200, steps: 50, inFlight: 256, warmup: 100, repeats: 1 },
  quick: { tasks: 30, warmup: 30 },
  async run({ load }, { tasks, steps }) {
    async function oneByOne(count, task) {
      const runs = [];
      while (runs.length < count) {
        await sleep(10 + 20 * Math.random()); // uneven, so as not to fall in step with a polling loop
        runs.push(await load.runTask(task));
      }
      const seen = (await load.modelStats()).tasks;
      return runs.map((run) => ({ ...run, ...seen[run.nonce] }));
    }
    const dispatch = (await oneByOne(tasks, { steps: 0 })).map((run) => run.firstCallAt - run.submittedAt);
    const perStep = (await oneByOne(3, { steps })).map((run) => (run.finalCallAt - run.firstCallAt) / steps);
    return {
      dispatchP50Ms: percentile(dispatch, 50),
      dispatchP99Ms: percentile(dispatch, 99),
      msPerStep: percentile(perStep, 50),
    };
  },
};

const wide = {
  full: { tasks: 2000, steps: 3, delay: 1000, warmup: 100, repeats: 1 },
  quick: { tasks: 400, warmup: 30 },
  async run({ load, stack }, { tasks, steps, delay }) {
    const processes = stack.processes.filter(({ role }) => role !== "model");
    const samples = [];
    const sampler = setInterval(() => samples.push(memorySnapshot(processes)), 1000).unref();
    const seconds = await load.runMany({ tasks, steps, delay }).finally(() => clearInterval(sampler));
    samples.push(memorySnapshot(processes));
    const peak = (kind) => Math.max(...samples.map((sample) => sample[kind]));
    return { seconds, peakRssMiB: peak("rss"), peakPssMiB: peak("pss") };
  },
};

const storage = {
  full: { tasks: 2, steps: 200, inFlight: 256, warmup: 10, repeats: 1 },
  quick: { tasks: 1 },
  async run({ load, system }, { tasks, steps }) {
    if (!system.storage) return {};
    async function bytesPerTask(batch) {
      const before = await system.storage();
      await load.runMany(batch);
      return { [`bytesAt${batch.steps}Steps`]: perTask(before, await system.storage(), batch.tasks) };
    }
    // Ten times as many short tasks, because tables grow by whole pages.
    return {
      ...(await bytesPerTask({ tasks: 10 * tasks, steps: Math.ceil(steps / 10) })),
      ...(await bytesPerTask({ tasks, steps })),
    };
  },
};

export const SCENARIOS = { throughput, latency, wide, storage };
