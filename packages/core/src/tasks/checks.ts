import { LIMITS } from "@taskherd/contract/limits";
import { didYouMean } from "@taskherd/contract/problems";
import type { TaskInput } from "@taskherd/contract/tasks";
import type { ContextType, Tool } from "@taskherd/contract/tools";
import { checkOutput, schemaProblem } from "@taskherd/engine/agent/output-schema";
import { wireName } from "@taskherd/engine/model";
import type { Core } from "../core.ts";
import { invalid, tooLarge } from "../errors.ts";
import type { Known } from "../fleet/catalogue.ts";
import { checkWebhookUrl } from "../outbox/webhook-rows.ts";
import { checkModel } from "../providers/check-model.ts";
import { checkWorkflow } from "./workflow-checks.ts";

interface Resolved {
  /** A workflow's own. */
  name?: string;
  context?: ContextType;
  /** Less those that only its parent can use, such as a workflow's imports. */
  tools?: string[];
  /** By the names that the actions have, however the caller spelt them. */
  approve_tools?: string[];
}

/** Refuses a task that could never run as asked. A name that it has from its `parent` is no fault of its own. */
export async function checkTask(core: Core, input: TaskInput, parent: TaskInput = {}): Promise<Resolved> {
  checkShape(input);
  if (input.model) await checkModel(core, "model", input.model);
  for (const reference of input.fallback_models ?? []) await checkModel(core, "fallback_models", reference);
  checkWebhookUrl(core, input.webhook_url);
  const workflow = input.workflow ? await checkWorkflow(core, input.workflow, input) : undefined;
  if (!input.tools && !input.approve_tools && !input.context) return { name: workflow?.name };

  const imported = workflow?.imported.map((tool) => [wireName(tool.name), tool] as const) ?? [];
  const withImports = (known: Known): Known =>
    imported.length > 0 ? { ...known, tools: new Map([...known.tools, ...imported]) } : known;
  const known = withImports(
    await core.catalogue.read(core, (recent) => !unknownName(withImports(recent), input, parent)),
  );
  const problem = unknownName(known, input, parent);
  if (problem) throw invalid(problem);
  const context = input.context && known.contexts.get(input.context.type);
  const args = context && checkOutput(context.parameters, input.context?.args ?? {});
  if (args && "problem" in args) throw invalid(`context.args: ${args.problem}`);
  return {
    name: workflow?.name,
    context,
    tools: input.tools?.filter((name) => !parent.tools?.includes(name) || !unusableTool(known, name, input)),
    approve_tools: input.approve_tools?.map((name) => known.tools.get(wireName(name))?.name ?? name),
  };
}

export function checkSize(field: string, text: string | undefined): void {
  if (text && Buffer.byteLength(text) > LIMITS.promptBytes) {
    throw tooLarge(`${field}: at most ${LIMITS.promptBytes} bytes. Put long material in a workspace file.`);
  }
}

function checkShape(input: TaskInput): void {
  if (!input.prompt && !input.workflow) throw invalid("prompt: required, unless there is a workflow");
  if (input.prompt && input.workflow) throw invalid("prompt: give either a prompt or a workflow, not both");
  if (input.input && !input.workflow) throw invalid("input: only a workflow takes one");
  for (const field of ["prompt", "instructions", "workflow"] as const) checkSize(field, input[field]);
  const problem = input.output_schema && schemaProblem(input.output_schema);
  if (problem) throw invalid(`output_schema: ${problem}`);
}

export async function checkChatTools(core: Core, names: string[]): Promise<void> {
  const known = await core.catalogue.read(core);
  const problem =
    unknownTool(known, "chat.tools", names) ?? misplacedTool(known, "chat.tools", names, ["tasks", "workflows"]);
  if (problem) throw invalid(problem);
}

function unknownTool({ tools }: Known, field: string, names: string[] = []): string | undefined {
  const name = names.find((each) => !tools.has(wireName(each)));
  if (name === undefined) return undefined;
  const known = [...tools.values()].map((tool) => tool.name);
  return `${field}: there is no tool named "${name}".${didYouMean(name, known)} GET /v1/tools lists them.`;
}

/** Why a task of this context cannot be given the tool, if only other contexts have it. */
function foreignTool({ all, tools }: Known, name: string, type: string | undefined): string | undefined {
  const { context } = tools.get(wireName(name)) ?? {};
  const fits = (tool: Tool): boolean => wireName(tool.name) === wireName(name) && (tool.context ?? type) === type;
  if (context === undefined || all.some((published) => published.tools.some(fits))) return undefined;
  return `tools: "${name}" belongs to the context "${context}". Give the task that context.`;
}

/** Why one of the tools would never be offered, if it is only for one of the `others`. */
function misplacedTool(
  { tools }: Known,
  field: string,
  names: string[],
  others: Tool["offered_in"][],
): string | undefined {
  const tool = names.map((name) => tools.get(wireName(name))).find((each) => others.includes(each?.offered_in));
  return tool && `${field}: "${tool.name}" is only for ${tool.offered_in}. GET /v1/tools says where each is offered.`;
}

const unusableTool = (known: Known, name: string, { context, workflow }: TaskInput): string | undefined =>
  unknownTool(known, "tools", [name]) ??
  foreignTool(known, name, context?.type) ??
  misplacedTool(known, "tools", [name], workflow ? [] : ["workflows"]);

function unknownName(known: Known, input: TaskInput, parent: TaskInput): string | undefined {
  const { contexts } = known;
  const type = input.context?.type;
  if (type !== undefined && !contexts.has(type)) {
    return `context.type: no worker has a context named "${type}".${didYouMean(type, [...contexts.keys()])}`;
  }
  const own = (field: "tools" | "approve_tools"): string[] =>
    (input[field] ?? []).filter((name) => !parent[field]?.includes(name));
  const unusable = own("tools").find((name) => unusableTool(known, name, input));
  return unusable !== undefined
    ? unusableTool(known, unusable, input)
    : unknownTool(known, "approve_tools", own("approve_tools"));
}
