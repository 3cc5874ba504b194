import { isJsonObject, type Json, type JsonObject } from "@taskherd/contract/json";
import { didYouMean } from "@taskherd/contract/problems";
import type { z } from "zod";
import { LLM_CALL, type Workflow, type WorkflowNode } from "./definition.ts";
import { SourceDocument } from "./document.ts";
import { Graph } from "./graph.ts";
import { compileInput, firstState } from "./input.ts";
import { compileBody } from "./nodes.ts";
import type { Problem } from "./problem.ts";
import {
  configSchema,
  edgeSchema,
  fieldSchema,
  type Import,
  importSchema,
  MAX_EDGES,
  MAX_IMPORTS,
  MAX_NODES,
  nodeSchema,
  workflowSchema,
} from "./schema.ts";
import type { Path, Report } from "./template.ts";

const MAX_PROBLEMS = 200;
const FIELD_NAMES = [workflowSchema, nodeSchema, edgeSchema, fieldSchema, importSchema, configSchema].flatMap(
  ({ shape }) => Object.keys(shape),
);

/** What only the caller knows, once it has looked at the imports. */
export interface Surroundings {
  isAction(name: string): boolean;
  /** To suggest from. */
  actionNames?: readonly string[];
  /** Why an import cannot be used, by its position. */
  importProblems?: ReadonlyMap<number, string>;
}

export interface ParsedWorkflow {
  /** Present if the text alone has no problem. */
  workflow?: Workflow;
  imports: Import[];
  /** The actions that it calls. */
  uses: ReadonlySet<string>;
  /** Why `input` cannot be a first state. */
  inputProblems(input?: JsonObject): string[];
  /** Every problem, in the order of the text. */
  problems(surroundings?: Surroundings): Problem[];
}

/** The fields of a mapping, with the malformed ones undefined, so that one mistake hides no other. */
function soundFields<Schema extends z.ZodObject>(schema: Schema, value: Json | undefined): Partial<z.output<Schema>> {
  if (!isJsonObject(value)) return {};
  const fields = Object.entries(schema.shape).filter(([name]) => Object.hasOwn(value, name));
  return Object.fromEntries(fields.map(([name, field]) => [name, field.safeParse(value[name]).data])) as never;
}

function checkShape(document: SourceDocument): void {
  const error: z.core.$ZodErrorMap = ({ input, path }) => {
    if (!path?.length) return 'a workflow is a mapping with a list of "nodes"';
    return input === undefined ? "is required" : undefined;
  };
  for (const issue of workflowSchema.safeParse(document.value, { error }).error?.issues ?? []) {
    if (issue.code !== "unrecognized_keys") document.report(issue.path, issue.message);
    else for (const key of issue.keys) document.report([...issue.path, key], unknownField(key), "key");
  }
}

function unknownField(key: string): string {
  if (key === "run" || key === "script")
    return 'inline code is not supported: put it in an action, and name that in "uses"';
  if (FIELD_NAMES.includes(key)) return `"${key}" does not belong here; check its indentation`;
  if (/[^\S ]/.test(key)) return "this line is indented or spaced with a character other than a plain space";
  return `unknown field "${key}".${didYouMean(key.toLowerCase(), FIELD_NAMES)}`;
}

/** Reads and checks a workflow. It never throws: what is wrong is among the problems. */
export function parseWorkflow(text: string): ParsedWorkflow {
  const document = new SourceDocument(text);
  if (document.value !== undefined) checkShape(document);
  const report: Report = (path, message) => document.report(path, message);
  const source = isJsonObject(document.value) ? document.value : {};
  const listOf = <Schema extends z.ZodObject>(schema: Schema, list: Json | undefined, most: number) =>
    Array.isArray(list) && list.length <= most ? list.map((item) => soundFields(schema, item)) : [];

  const imports = listOf(importSchema, source.imports, MAX_IMPORTS);
  for (const [index, entry] of imports.entries()) {
    if ("module" in entry === "file" in entry) report(["imports", index], 'an import takes either "module" or "file"');
  }

  const sources = listOf(nodeSchema, source.nodes, MAX_NODES);
  const graph = new Graph(sources, sources.length > 0 ? listOf(edgeSchema, source.edges, MAX_EDGES) : [], report);
  const config = soundFields(configSchema, source.config);
  for (const [field, names] of Object.entries(config)) {
    for (const [index, name] of (names ?? []).entries()) graph.checkName(name, ["config", field, index]);
  }

  const calls: { name: string; path: Path }[] = [];
  const noteAction = (name: string, path: Path): void => void calls.push({ name, path });
  const nodes = new Map<string, WorkflowNode>();
  for (const [index, node] of sources.entries()) {
    const { name = "" } = node;
    nodes.set(name, {
      name,
      ...compileBody(node, ["nodes", index], { report, noteAction }),
      exits: graph.exits[index] as WorkflowNode["exits"],
      pauseBefore: config.interrupt_before?.includes(name) ?? false,
      pauseAfter: config.interrupt_after?.includes(name) ?? false,
    });
  }

  const top = soundFields(workflowSchema.pick({ name: true, variables: true, input_schema: true }), source);
  const input = compileInput(top.input_schema ?? {}, ["input_schema"], report);
  const workflow = { name: top.name ?? undefined, variables: top.variables ?? {}, input, start: graph.start, nodes };
  return {
    workflow: document.problems.length === 0 ? workflow : undefined,
    imports,
    inputProblems: (given) => firstState(input, given).problems,
    uses: new Set(calls.map(({ name }) => name).filter((name) => name !== LLM_CALL)),
    problems: ({ isAction, actionNames = [], importProblems = new Map() } = { isAction: () => true }) => {
      const unknown = calls.filter(({ name }) => name !== LLM_CALL && !isAction(name)).slice(0, MAX_PROBLEMS);
      return [
        ...document.problems,
        ...[...importProblems].map(([index, message]) => document.problemAt(["imports", index], message)),
        ...unknown.map(({ name, path }) =>
          document.problemAt(path, `unknown action "${name}".${didYouMean(name, [...actionNames, LLM_CALL])}`),
        ),
      ]
        .sort((a, b) => a.line - b.line || a.column - b.column)
        .slice(0, MAX_PROBLEMS);
    },
  };
}
