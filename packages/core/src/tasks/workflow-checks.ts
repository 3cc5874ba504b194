import type { TaskInput } from "@taskherd/contract/tasks";
import type { Tool } from "@taskherd/contract/tools";
import { wireName } from "@taskherd/engine/model";
import type { ParsedWorkflow } from "@taskherd/engine/workflow/parse";
import { describeProblem, type Problem } from "@taskherd/engine/workflow/problem";
import type { Core } from "../core.ts";
import { invalid } from "../errors.ts";
import type { Known } from "../fleet/catalogue.ts";

export interface LoadedWorkflow {
  parsed: ParsedWorkflow;
  /** The actions that its imports bring. */
  imported: Tool[];
  /** Every problem, given the names of the actions that it may call. */
  problems(actionNames: readonly string[]): Problem[];
}

export interface WorkflowLoader {
  load(text: string): Promise<LoadedWorkflow>;
}

const SHOWN_PROBLEMS = 20;

function isCallable({ name, offered_in, context }: Tool, input: TaskInput): boolean {
  if (offered_in === "workflows") return true;
  if (context !== undefined && context !== input.context?.type) return false;
  return input.tools ? input.tools.some((each) => wireName(each) === wireName(name)) : offered_in !== "chat";
}

/** Refuses a workflow or an input with problems. Gives its name, and the actions that it imports. */
export async function checkWorkflow(
  core: Core,
  text: string,
  input: TaskInput,
): Promise<{ name?: string; imported: Tool[] }> {
  const { parsed, imported, problems: problemsWith } = await core.workflows.load(text);
  const problemsIn = ({ all }: Known): Problem[] => {
    const tools = [...all.flatMap((published) => published.tools), ...imported];
    return problemsWith(tools.filter((tool) => isCallable(tool, input)).map(({ name }) => name));
  };
  const problems = problemsIn(await core.catalogue.read(core, (recent) => problemsIn(recent).length === 0));
  if (problems.length > 0) {
    const lines = problems.slice(0, SHOWN_PROBLEMS).map(describeProblem);
    if (problems.length > SHOWN_PROBLEMS) lines.push("and more");
    const hint = input.tools ? "\nOnly the tools in the task's `tools` can be used." : "";
    throw invalid(`workflow: ${lines.join("\n")}${hint}`, { problems });
  }
  const faults = parsed.inputProblems(input.input);
  if (faults.length > 0) throw invalid(faults.join("; "));
  return { name: parsed.workflow?.name, imported };
}
