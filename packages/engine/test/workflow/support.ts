import { z } from "zod";
import { action } from "../../src/actions/action.ts";
import { MemoryHost } from "../../src/testing/memory-host.ts";
import { parseWorkflow } from "../../src/workflow/parse.ts";
import { describeProblem } from "../../src/workflow/problem.ts";
import { workflowProgram } from "../../src/workflow/program.ts";

export const define = (name, handler, more = {}) =>
  action({ name, description: name, schema: z.looseObject({}), handler, ...more });

const BASICS = [
  define("echo", (args) => args, { idempotent: true }),
  define("give", ({ value }) => value, { idempotent: true }),
  define("boom", () => Promise.reject(new Error("it broke")), { idempotent: true }),
];

export function programOf(text) {
  const parsed = parseWorkflow(text);
  if (!parsed.workflow) throw new Error(parsed.problems().map(describeProblem).join("\n"));
  return workflowProgram(parsed.workflow, (name) => BASICS.some((basic) => basic.name === name));
}

export const hostOf = (workflow, spec = {}, { actions = [], ...options } = {}) =>
  new MemoryHost({
    program: programOf(workflow),
    spec: { workflow, ...spec },
    actions: [...BASICS, ...actions],
    ...options,
  });
