import type { Core } from "@taskherd/core/core";
import type { Committer } from "@taskherd/core/tasks/commit";
import type { Registry } from "@taskherd/tools/registry/registry";
import type { Membership } from "./membership.ts";

/** What the claims of one worker share. */
export interface Workplace {
  core: Core;
  registry: Registry;
  committer: Committer;
  membership: Membership;
  /** The one task here that has outlived several workers and got no further since. */
  suspect?: string;
}
