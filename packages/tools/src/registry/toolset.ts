import type { Action, RunContext, TaskInfo } from "@taskherd/engine/actions/action";
import { type ToolDefinition, wireName } from "@taskherd/engine/model";
import { parametersOf } from "./parameters.ts";

export interface Toolset {
  /** The same array for as long as the same tools are enabled, so that its wire form can be cached. */
  readonly definitions: readonly ToolDefinition[];
  /** The `<available_tools>` block, or "" with no tools. */
  readonly promptBlock: string;
  /** Also finds an action that is disabled just now. Invoking it refuses the call. */
  find(name: string): Action | undefined;
}

const CACHED = 256;

/** Keys come from callers' tool lists and output schemas, so the oldest make way. */
export function remember<Value>(cache: Map<string, Value>, key: string, value: Value): Value {
  if (cache.size >= CACHED) cache.delete(cache.keys().next().value as string);
  cache.set(key, value);
  return value;
}

/** The actions that one sort of task has, of which `enabled` picks some before each model call. */
export class Selection {
  readonly #offered: Action[];
  readonly #gated: Action[];
  readonly #shaped: Action[];
  readonly #byWireName: Map<string, Action>;
  readonly #toolsets = new Map<string, Toolset>();
  readonly #shapes = new WeakMap<TaskInfo["spec"], string>();

  constructor(actions: Action[]) {
    this.#byWireName = new Map(actions.map((action) => [wireName(action.name), action]));
    this.#offered = actions.filter((action) => action.offeredIn !== "workflows");
    this.#gated = this.#offered.filter((action) => action.enabled);
    this.#shaped = this.#offered.filter((action) => typeof action.parameters === "function");
  }

  toolset(run: RunContext): Toolset {
    const hidden = this.#gated.filter((action) => !isEnabled(action, run));
    let key = this.#shapeOf(run.task);
    for (const action of hidden) key += ` ${action.name}`;
    return this.#toolsets.get(key) ?? remember(this.#toolsets, key, this.#build(hidden, run.task));
  }

  #shapeOf(task: TaskInfo): string {
    if (this.#shaped.length === 0) return "";
    let shape = this.#shapes.get(task.spec);
    if (shape === undefined) {
      shape = JSON.stringify(this.#shaped.map((action) => definitionOf(action, task).parameters));
      this.#shapes.set(task.spec, shape);
    }
    return shape;
  }

  #build(hidden: Action[], task: TaskInfo): Toolset {
    const shown = this.#offered.filter((action) => !hidden.includes(action));
    const lines = shown.map((action) => `- **${wireName(action.name)}**: ${summaryOf(action)}`);
    return {
      definitions: shown.map((action) => definitionOf(action, task)),
      promptBlock: lines.length > 0 ? `<available_tools>\n${lines.join("\n")}\n</available_tools>` : "",
      find: (name) => this.#byWireName.get(name) ?? this.#byWireName.get(wireName(name)),
    };
  }
}

/** A gate that throws stays shut. A call to the action then reports the error. */
function isEnabled(action: Action, run: RunContext): boolean {
  try {
    return Boolean(action.enabled?.(run));
  } catch {
    return false;
  }
}

function definitionOf({ name, description, schema, parameters }: Action, task: TaskInfo): ToolDefinition {
  const given = typeof parameters === "function" ? parameters(task) : parameters;
  return { name: wireName(name), description, parameters: given ?? parametersOf(schema) };
}

const SUMMARY_CHARACTERS = 200;

/** One line with no tags, since an MCP server's descriptions are not ours. */
function summaryOf({ summary, description }: Action): string {
  const text = summary ?? description.trim().split(/(?<=[.!?])\s+(?=[A-Z])|\n\s*\n/, 1)[0] ?? "";
  return text.slice(0, SUMMARY_CHARACTERS).replace(/\s+/g, " ").replaceAll("<", "&lt;");
}
