import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Stack } from "./stack.ts";

/** An actions file for real processes. `mark` leaves a line in a file, and then waits for another file if `until` names one. */
export function sideEffects(stack: Stack) {
  const log = join(stack.folder, "effects.log");
  const file = stack.file(
    "effects.mjs",
    `import { appendFileSync, existsSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    import { action } from "taskherd";
    import { z } from "zod";
    const schema = z.object({ text: z.string(), until: z.string().optional(), die: z.boolean().optional() });
    async function handler({ text, until, die }) {
      appendFileSync(${JSON.stringify(log)}, text + "\\n");
      if (die) process.kill(process.pid, "SIGKILL");
      while (until && !existsSync(until)) await sleep(10);
      return "marked " + text;
    }
    export const mark = action({ name: "mark", description: "Leaves a mark.", schema, handler });
    export const safeMark = action({ name: "safe_mark", description: "Leaves a mark.", schema, handler, idempotent: true });`,
  );
  return { files: [file], lines: () => (existsSync(log) ? readFileSync(log, "utf8").split("\n").slice(0, -1) : []) };
}
