import { AGENT_RUN, LLM_CALL, type Output, PARALLEL_RESULTS, type Step, type WorkflowNode } from "./definition.ts";
import type { NodeSource, StepSource } from "./schema.ts";
import { compileExpression, compileTemplate, type Path, type Report } from "./template.ts";

/** What every template can read. */
export const NAMES: readonly string[] = ["state", "variables", PARALLEL_RESULTS];
const TAKEN_NAMES = [...NAMES, "secrets", "result"];
const FAN_OUT_FIELDS = ["items", "action", "item_var", "index_var", "max_concurrency", "fail_fast"] as const;

// The effects that are due are listed at every commit, so their number must not grow with the items.
const DEFAULT_WIDTH = 100;
const MAX_WIDTH = 1000;

export interface NodeChecks {
  report: Report;
  noteAction(name: string, path: Path): void;
}

function compileOutput(output: StepSource["output"], names: string[], at: Path, report: Report): Output | undefined {
  return typeof output === "object" ? compileTemplate(output, [...names, "result"], [...at, "output"], report) : output;
}

function compileStep(step: StepSource, names: string[], at: Path, { report, noteAction }: NodeChecks): Step {
  noteAction(step.uses, [...at, "uses"]);
  // The arguments of these two are stored and sent to a model.
  const secrets = step.uses === LLM_CALL || step.uses === AGENT_RUN ? [] : ["secrets"];
  return {
    uses: step.uses,
    args: compileTemplate(step.with ?? {}, [...names, ...secrets], [...at, "with"], report),
    output: compileOutput(step.output, names, at, report),
  };
}

/** A malformed field was reported already, and is present but undefined. */
function checkFields(node: NodeSource, at: Path, report: Report): void {
  const has = (field: keyof NodeSource): boolean => field in node;
  const bodies = (["uses", "steps", "action"] as const).filter(has);
  if (bodies[1]) report([...at, bodies[1]], `a node takes "${bodies[0]}" or "${bodies[1]}", not both`);
  if (node.with && !has("uses")) report([...at, "with"], '"with" needs "uses" beside it');
  if (!has("type")) {
    for (const field of FAN_OUT_FIELDS.filter(has)) report([...at, field], `"${field}" needs type: dynamic_parallel`);
    return;
  }
  if (!node.type) return;
  if (!has("items")) report(at, 'a dynamic_parallel node needs "items"');
  if (bodies.length === 0) report(at, 'a dynamic_parallel node needs "action" or "steps"');
  for (const field of ["item_var", "index_var"] as const) {
    if (TAKEN_NAMES.includes(node[field] ?? "")) report([...at, field], `the name "${node[field]}" is reserved`);
  }
}

/** What a node does, apart from where it leads. */
export function compileBody(
  node: NodeSource,
  at: Path,
  checks: NodeChecks,
): Pick<WorkflowNode, "steps" | "output" | "each"> {
  const { report } = checks;
  checkFields(node, at, report);
  const { item_var: itemVar = "item", index_var: indexVar = "index" } = node;
  if (itemVar === indexVar) report(at, "item_var and index_var must differ");
  const names = "type" in node || "items" in node ? [...NAMES, itemVar, indexVar] : [...NAMES];
  const steps = (node.steps ?? []).map((step, index) => compileStep(step, names, [...at, "steps", index], checks));
  if (node.uses) steps.push(compileStep({ uses: node.uses, with: node.with }, names, at, checks));
  if (node.action) steps.push(compileStep(node.action, names, [...at, "action"], checks));
  const output = compileOutput(node.output, [...NAMES], at, report);
  if (node.items === undefined) return { steps, output };
  const compileItems = typeof node.items === "string" ? compileExpression : compileTemplate;
  const items = compileItems(node.items, NAMES, [...at, "items"], report);
  const width = Math.min(node.max_concurrency ?? DEFAULT_WIDTH, MAX_WIDTH);
  return { steps, output, each: { items, itemVar, indexVar, width, failFast: node.fail_fast ?? false } };
}
