import type { Settings } from "@taskherd/contract/settings";
import type { GuardedHttp } from "@taskherd/core/net/http";
import type { Action } from "@taskherd/engine/actions/action";
import { webFetch } from "./fetch.ts";
import { webSearch } from "./search.ts";

export interface WebToolOptions {
  http: GuardedHttp;
  /** The current settings, with their secrets in clear. */
  settings(): Settings;
}

export const webTools = (options: WebToolOptions): Action[] => [webFetch(options), webSearch(options)];
