import { existsSync } from "node:fs";
import type { TaskInput } from "@taskherd/contract/tasks";
import type { Command } from "commander";
import { UsageError } from "../exit.ts";
import { objectFrom, readText, textOrStdin } from "../read.ts";
import { commaList, defined, number, pairs, seconds } from "./options.ts";

export interface TaskFlags {
  name?: string;
  model?: string;
  instructions?: string;
  tools?: string[];
  approveTools?: string[];
  input?: string;
  outputSchema?: string;
  metadata?: Record<string, string>;
  queue?: string;
  priority?: number;
  maxSteps?: number;
  maxCost?: number;
  maxDuration?: number;
  fields?: string;
}

export const withTaskFields = (command: Command): Command =>
  command
    .option("--name <name>", "a name for lists")
    .option("-m, --model <provider:model>", "the model")
    .option("--instructions <text>", "joins the system prompt")
    .option("--tools <names>", 'exactly the tools offered, with commas; "" for none', commaList)
    .option("--approve-tools <names>", "tools whose calls wait for approval", commaList)
    .option("--input <json>", "a workflow's first state: JSON, @file or -")
    .option("--output-schema <json>", "the JSON Schema of the output: JSON, @file or -")
    .option("--metadata <key=value>", "your own labels (repeatable)", pairs)
    .option("--queue <name>", "the queue")
    .option("--priority <number>", "-100 to 100, higher first", number)
    .option("--max-steps <number>", "the most model calls", number)
    .option("--max-cost <usd>", "the most to spend", number)
    .option("--max-duration <span>", "the most running time, such as 10m", seconds)
    .option("--fields <json>", "any other fields of the API: JSON, @file or -");

export async function fieldsFrom(flags: TaskFlags): Promise<TaskInput> {
  const { name, model, instructions, tools, metadata, queue, priority } = flags;
  const named: TaskInput = {
    ...{ name, model, instructions, tools, metadata, queue, priority },
    approve_tools: flags.approveTools,
    input: await objectFrom("--input", flags.input),
    output_schema: await objectFrom("--output-schema", flags.outputSchema),
    max_steps: flags.maxSteps,
    max_cost_usd: flags.maxCost,
    max_duration_seconds: flags.maxDuration,
  };
  return { ...(await objectFrom("--fields", flags.fields)), ...defined(named) };
}

/** "Fix ci.yaml" is a prompt, but a lone "flwo.yaml" is a mistake that must not reach a model. */
const isWorkflowFile = (given: string): boolean => /\.ya?ml$/i.test(given) && (!/\s/.test(given) || existsSync(given));

/** The task that a prompt, "-" or a workflow file describes. */
export async function taskFrom(given: string, flags: TaskFlags): Promise<TaskInput> {
  if (isWorkflowFile(given)) return { ...(await fieldsFrom(flags)), workflow: await readText(given) };
  if (flags.input) throw new UsageError("--input is for a workflow, whose file name ends in .yaml or .yml.");
  const prompt = await textOrStdin(given);
  if (!prompt.trim()) throw new UsageError("The prompt is empty.");
  return { ...(await fieldsFrom(flags)), prompt };
}
