import type { JsonObject } from "@taskherd/contract/json";
import type { InputCheck } from "./input.ts";
import type { Template } from "./template.ts";

export const START = "__start__";
export const END = "__end__";
export const LLM_CALL = "llm.call";
export const AGENT_RUN = "agent.run";
export const PARALLEL_RESULTS = "parallel_results";
/** The task's result, unless the last state has a text in `result`. */
export const NO_RESULT = "The workflow completed.";

/** The key that gets a whole result, or a template of the updates to make from it. */
export type Output = string | Template;

export interface Step {
  uses: string;
  args: Template;
  output?: Output;
}

export interface Route {
  to: string;
  when?: Template;
}

/** The ways out of a node, or out of the start. */
export interface Exits {
  goto: Route[];
  edges: Route[];
  /** Set when the edges are parallel: where they join. */
  join?: string;
  /** The next node in the list. */
  following: string;
}

export interface FanOut {
  items: Template;
  itemVar: string;
  indexVar: string;
  width: number;
  failFast: boolean;
}

export interface WorkflowNode {
  name: string;
  steps: Step[];
  output?: Output;
  each?: FanOut;
  exits: Exits;
  pauseBefore: boolean;
  pauseAfter: boolean;
}

/** A workflow with its templates compiled. It holds nothing of any one run, so runs can share it. */
export interface Workflow {
  name?: string;
  variables: JsonObject;
  input: InputCheck;
  start: Exits;
  nodes: ReadonlyMap<string, WorkflowNode>;
}
