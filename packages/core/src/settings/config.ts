import type { Provider } from "@taskherd/contract/providers";
import type { Settings } from "@taskherd/contract/settings";
import { sql } from "kysely";
import { type Core, isTx, type Tx } from "../core.ts";
import { EVERYONE } from "../db/hints.ts";
import { statement } from "../db/sql.ts";
import { KeyChanged } from "../encryption/cipher.ts";
import { checkKey } from "../encryption/unlock.ts";
import { loadProviders } from "../providers/load.ts";
import { loadSettings } from "./load.ts";

const POLL_MS = 1000;
const MAX_CACHED = 10_000;
const VERSION = statement<{ version: number }>("config_version", "select version from config");

/** This process's copy of what changes rarely: settings, providers, and whatever else is `cached`. */
export class Config {
  version = 0;
  /** With secrets in clear. A new object after every change. */
  settings!: Settings;
  providers: readonly Provider[] = [];
  readonly #core: Core;
  readonly #listeners = new Set<() => void>();
  #cache = new Map<string, unknown>();
  #loads = new Map<string, Promise<unknown>>();
  #loading: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(core: Core) {
    this.#core = core;
  }

  async start(): Promise<void> {
    await this.refresh();
    const { log } = this.#core;
    let told = false;
    const report = (err: unknown): void => {
      if (err instanceof KeyChanged && !told) log.error(err.message);
      else log.debug({ err }, "settings were not read");
      told ||= err instanceof KeyChanged;
    };
    const look = (): void => void this.refresh().catch(report);
    this.#core.hints.on(EVERYONE, ({ type }) => type === "config.changed" && look());
    this.#timer = setInterval(look, POLL_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  onChange(listener: () => void): void {
    this.#listeners.add(listener);
  }

  async refresh(): Promise<void> {
    const [row] = await this.#core.run(VERSION, []);
    await this.reach(row?.version ?? 0);
  }

  /** Resolves once this copy is at least as new as `version`. Never call it inside a transaction. */
  async reach(version: number): Promise<void> {
    while (this.version < version) {
      this.#loading ??= this.#load(version).finally(() => (this.#loading = undefined));
      await this.#loading;
    }
  }

  /** Remembers what `load` gives, unless that is undefined, until the next `changeConfig`. */
  async cached<T>(core: Core, key: string, load: () => Promise<T>): Promise<T> {
    const cache = this.#cache;
    if (cache.has(key)) return cache.get(key) as T;
    // What a transaction sees may never be committed, and it must not wait for another connection.
    if (isTx(core)) return load();
    const loads = this.#loads;
    const joined = loads.get(key);
    const loading = joined ?? load().finally(() => loads.delete(key));
    loads.set(key, loading);
    const value = (await loading) as T;
    // Another's load began earlier, and can have missed a row that was made since.
    if (joined && value === undefined) return load();
    if (cache.size >= MAX_CACHED) cache.clear();
    if (value !== undefined) cache.set(key, value);
    return value;
  }

  #forget(): void {
    this.#cache = new Map();
    this.#loads = new Map();
  }

  async #load(version: number): Promise<void> {
    // Even if the rest cannot be read, a revoked API key must stop working.
    this.#forget();
    await checkKey(this.#core);
    [this.settings, this.providers] = await Promise.all([loadSettings(this.#core), loadProviders(this.#core)]);
    this.#forget();
    this.version = version;
    for (const listener of this.#listeners) listener();
  }
}

/** Call in any transaction that changes what `Config` holds. It also makes such transactions take turns. */
export async function changeConfig(tx: Tx): Promise<void> {
  const raise = tx.db.updateTable("config").set({ version: sql`version + 1` });
  const { version } = await raise.returning("version").executeTakeFirstOrThrow();
  await checkKey(tx);
  tx.afterCommit(async () => {
    await tx.config.reach(version).catch(() => {});
    tx.hints.send(EVERYONE, { type: "config.changed" });
  });
}
