import type { Provider } from "@taskherd/contract/providers";
import type { Logger } from "pino";
import type { Registry } from "prom-client";
import type { Database, Queries } from "./db/database.ts";
import type { Hints } from "./db/hints.ts";
import type { Cipher } from "./encryption/cipher.ts";
import type { Catalogue } from "./fleet/catalogue.ts";
import type { GuardedHttp } from "./net/http.ts";
import type { Wakeups } from "./queue/wakeups.ts";
import type { Config } from "./settings/config.ts";
import type { WorkflowLoader } from "./tasks/workflow-checks.ts";
import type { Workspaces } from "./workspace/workspaces.ts";

/** What the environment tells a process. */
export interface CoreOptions {
  version: string;
  dataDir: string;
  /** Holds the embedded database. Default: the data folder. */
  databaseDir?: string;
  databaseUrl?: string;
  directUrl?: string;
  redisUrl?: string;
  poolSize: number;
  leaseMs: number;
  allowHosts: string;
  encryptionKey: string;
  previousEncryptionKey?: string;
  providers: Provider[];
  model?: string;
  /** Whether the demo script stands in while there is no provider. */
  demo: boolean;
  timezone?: string;
  telegramUrl?: string;
}

/** What every use case works with. Outside a transaction, each statement commits by itself. */
export interface Core extends Queries {
  options: CoreOptions;
  /** Names this process's connections. */
  processName: string;
  log: Logger;
  metrics: Registry;
  database: Database;
  hints: Hints;
  wakeups: Wakeups;
  cipher: Cipher;
  config: Config;
  catalogue: Catalogue;
  workflows: WorkflowLoader;
  workspaces: Workspaces;
  http: GuardedHttp;
}

/** A `Core` whose queries run in one transaction. Use no other inside it: the embedded database has one connection. */
export interface Tx extends Core {
  afterCommit(effect: () => unknown): void;
  /** The users whose lock this transaction holds. */
  lockedUsers: Set<string>;
}

export const isTx = (core: Core): core is Tx => "afterCommit" in core;

/** `work` may run again after a deadlock, so anything outside the database belongs in `afterCommit`. */
export async function transact<T>(core: Core, work: (tx: Tx) => Promise<T>): Promise<T> {
  if (isTx(core)) return work(core);
  let effects: (() => unknown)[] = [];
  const result = await core.database.transaction((queries) => {
    effects = [];
    const afterCommit = (effect: () => unknown): void => void effects.push(effect);
    return work({ ...core, ...queries, afterCommit, lockedUsers: new Set() });
  });
  for (const effect of effects) await effect();
  return result;
}

/** Runs `effect` once what was just written is committed. */
export function onceCommitted(core: Core, effect: () => void): void {
  if (isTx(core)) core.afterCommit(effect);
  else effect();
}
