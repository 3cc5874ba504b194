// What `import … from "taskherd"` gives. It lives here so that the loader can hand it to modules that have no copy.
export {
  type Client,
  type ClientOptions,
  ConnectionError,
  createClient,
  ResponseError,
} from "@taskherd/contract/client";
export type * from "@taskherd/contract/types";
export { type Action, type ActionContext, action, type RunContext } from "@taskherd/engine/actions/action";
export { type Context, type ContextState, context } from "@taskherd/engine/actions/context";
export { type Input, input } from "@taskherd/engine/actions/input";
export { output } from "@taskherd/engine/actions/output";
export { failure, reply } from "@taskherd/engine/actions/results";
export type { ActionTable, Engine, PlainAction } from "./plain.ts";
