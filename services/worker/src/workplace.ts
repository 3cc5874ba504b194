import type { Core } from "@taskherd/core/core";
import type { Batcher } from "@taskherd/core/db/batcher";
import type { Account, Balance } from "@taskherd/core/spending/accounts";
import type { Committer } from "@taskherd/core/tasks/commit";
import type { Registry } from "@taskherd/tools/registry/registry";
import type { Membership } from "./membership.ts";
import type { Meters } from "./telemetry/meters.ts";
import type { Throttle } from "./throttle.ts";

/** What the claims of one worker share. */
export interface Workplace {
  core: Core;
  registry: Registry;
  committer: Committer;
  membership: Membership;
  throttle: Throttle;
  meters: Meters;
  balances: Batcher<Account, Balance>;
  /** The one task here that has outlived several workers and got no further since. */
  suspect?: string;
}
