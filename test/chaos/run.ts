// npm run chaos -- [--seed 1] [--tasks 10000] [--faults 100] [--setup redis] [--setup postgres]
import { parseArgs } from "node:util";
import type { Setup } from "../harness/stack.ts";
import { runChaos } from "./chaos.ts";

const { values } = parseArgs({
  options: {
    seed: { type: "string", default: "1" },
    tasks: { type: "string", default: "10000" },
    faults: { type: "string", default: "100" },
    setup: { type: "string", multiple: true, default: ["redis", "postgres"] },
  },
});

for (const setup of values.setup as Setup[]) {
  const chaos = { setup, seed: Number(values.seed), tasks: Number(values.tasks), faults: Number(values.faults) };
  console.log(chaos);
  const { violations, faults, seen } = await runChaos(chaos);
  console.log(faults, seen);
  console.log(violations.length > 0 ? `FAILED\n${violations.join("\n")}` : "Every promise held.");
  if (violations.length > 0) process.exitCode = 1;
}
