import { type JsonObject, json, jsonObject } from "@taskherd/contract/json";
import { z } from "zod";

export const MAX_NODES = 1000;
export const MAX_EDGES = 5000;
export const MAX_IMPORTS = 100;

const word = z.string().trim().min(1).max(200);
const nodeName = word.regex(/^[^\p{C}]+$/u, "must be printable text");
const variableName = z
  .string()
  .trim()
  .regex(/^[\p{L}_][\p{L}\p{M}\d_]*$/u, "must be a plain name, such as item");
const condition = z.union([z.string(), z.boolean()], "expected an expression, such as state.count > 3");
const output = z
  .union([word, jsonObject], "expected a key, or a mapping of keys to templates")
  .describe('The key that gets the whole result, or parts of it as {key: "{{ result.x }}"}');

const call = {
  uses: word.describe("The action to call"),
  with: jsonObject.nullish().describe("Its arguments. Strings are templates"),
  output: output.optional(),
};
const step = z.strictObject({ name: word.optional(), ...call });
export type StepSource = z.infer<typeof step>;

export const nodeSchema = z.strictObject({
  name: nodeName,
  description: z.string().nullish(),
  ...call,
  uses: call.uses.optional(),
  steps: z.array(step).min(1).optional().describe("Calls in sequence"),
  goto: z
    .union(
      [nodeName, z.array(z.strictObject({ if: condition.optional(), to: nodeName })).max(MAX_NODES)],
      "expected a node's name, or a list of {if, to}",
    )
    .optional()
    .describe("Where to go next. The first match wins"),
  fan_in: z.boolean().optional().describe("Parallel branches join here"),
  type: z.literal("dynamic_parallel").optional().describe("Runs action or steps once for each of items"),
  items: z.union([z.string(), z.array(json)], "expected a list, or an expression that gives one").optional(),
  action: step.optional(),
  item_var: variableName.optional().describe("Default: item"),
  index_var: variableName.optional().describe("Default: index"),
  max_concurrency: z.int().min(1).optional().describe("Items at once. Default: 100"),
  fail_fast: z.boolean().optional().describe("One failed item fails the node"),
});
export type NodeSource = Partial<z.infer<typeof nodeSchema>>;

export const edgeSchema = z.strictObject({
  from: nodeName.describe("A node, or __start__"),
  to: nodeName.describe("A node, or __end__"),
  when: condition.optional(),
  type: z.literal("parallel").optional(),
  fan_in: nodeName.optional().describe("The node where parallel branches join"),
});
export type EdgeSource = Partial<z.infer<typeof edgeSchema>>;

export const fieldSchema = z.strictObject({
  type: z.enum(["str", "int", "float", "bool", "list", "dict"]).optional(),
  description: z.string().optional(),
  required: z.boolean().optional(),
  default: json.optional(),
  min: z.number().optional(),
  max: z.number().optional(),
  min_length: z.int().min(0).optional(),
  max_length: z.int().min(0).optional(),
  pattern: z.string().max(1000).optional().describe("A regular expression in RE2 syntax"),
  choices: z.array(json).min(1).optional(),
  get properties() {
    return z.record(z.string(), fieldSchema).optional();
  },
  get items() {
    return fieldSchema.optional();
  },
});
export type FieldSource = z.infer<typeof fieldSchema>;

export const importSchema = z.strictObject({
  module: word.optional().describe("A package"),
  file: z.string().trim().min(1).optional().describe("A path, relative to the workflow's file"),
  namespace: word.regex(/^[\w.-]+$/, "use letters, digits, '_', '.' and '-'").optional(),
});
export type Import = z.infer<typeof importSchema>;

export const configSchema = z.strictObject({
  interrupt_before: z.array(nodeName).max(MAX_NODES).nullish().describe("Pause before these nodes"),
  interrupt_after: z.array(nodeName).max(MAX_NODES).nullish().describe("Pause after these nodes"),
});

export const workflowSchema = z.strictObject({
  name: word.nullish(),
  description: z.string().nullish(),
  imports: z.array(importSchema).max(MAX_IMPORTS).nullish(),
  variables: jsonObject.nullish().describe("Constants, read as variables.x"),
  input_schema: z.record(z.string(), fieldSchema).nullish(),
  nodes: z.array(nodeSchema).min(1).max(MAX_NODES),
  edges: z.array(edgeSchema).max(MAX_EDGES).nullish(),
  config: configSchema.nullish(),
});

/** For editors. Patterns are left out, since editors differ on Unicode classes. */
export const workflowJsonSchema = (): JsonObject =>
  z.toJSONSchema(workflowSchema.meta({ title: "taskherd workflow" }), {
    target: "draft-7",
    io: "input",
    override: ({ jsonSchema }) => {
      if (jsonSchema.pattern?.includes("\\p")) delete jsonSchema.pattern;
    },
  }) as JsonObject;
