import type { SettingsSources } from "@taskherd/contract/settings-view";
import type { KeyScope } from "@taskherd/contract/users";
import type { Core } from "@taskherd/core/core";
import type { Owner } from "@taskherd/core/owner";
import type { TaskWatcher } from "@taskherd/core/tasks/watch";
import type { Registry } from "@taskherd/tools/registry/registry";
import type {
  FastifyBaseLogger,
  FastifyInstance,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";

export type App = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

export interface Services {
  core: Core;
  registry: Registry;
  watcher: TaskWatcher;
  environment: SettingsSources["environment"];
  /** Aborts when the server begins to close. Requests that are held open end then. */
  closing: AbortSignal;
}

declare module "fastify" {
  interface FastifyContextConfig {
    /** Default: any user's key. `metrics` is for an admin's key, or any of that scope. */
    access?: "open" | "admin" | "metrics";
    /** The scope that a key needs. Default: `read` for GET, else `full`. */
    scope?: "read" | "full";
    /** It answers with server-sent events whatever the request accepts. */
    streams?: true;
  }
  interface FastifyRequest {
    owner: Owner;
    scope: KeyScope;
  }
}
