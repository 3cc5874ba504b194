import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { McpServer } from "@taskherd/contract/settings";
import type { Log } from "../registry/plain.ts";
import type { Registry } from "../registry/registry.ts";
import type { Server } from "./server.ts";

/** How long a slow server may keep tasks from starting without its tools. */
const PATIENCE_MS = 10_000;

/** Follows the `mcpServers` setting. The SDK is loaded only once a server is set. */
export class McpServers {
  readonly #registry: Registry;
  readonly #log: Log;
  readonly #running = new Map<string, { config: McpServer; server: Server }>();
  readonly #retiring = new Set<Server>();
  #changes: Promise<unknown> = Promise.resolve();
  readonly #starting = new Set<Promise<void>>();

  constructor(registry: Registry, log: Log) {
    this.#registry = registry;
    this.#log = log;
  }

  /** Resolves once each new or changed server has listed its tools, failed to, or taken too long. */
  async follow(wanted: Readonly<Record<string, McpServer>>): Promise<void> {
    const change = this.#changes.then(() => this.#change(wanted));
    this.#changes = change.catch(() => undefined);
    await change;
    await Promise.all(this.#starting);
  }

  async close(): Promise<void> {
    await this.#changes;
    await this.#change({});
    await Promise.all([...this.#retiring].map((server) => server.disconnect()));
  }

  async #change(wanted: Readonly<Record<string, McpServer>>): Promise<void> {
    for (const [name, { config, server }] of this.#running) {
      if (isDeepStrictEqual(config, wanted[name])) continue;
      this.#running.delete(name);
      this.#retiring.add(server);
      void server.retire().finally(() => this.#retiring.delete(server));
    }
    for (const [name, config] of Object.entries(wanted)) {
      if (this.#running.has(name)) continue;
      const { Server } = await import("./server.ts");
      const server = new Server(name, config, this.#registry, this.#log);
      this.#running.set(name, { config, server });
      const starting = Promise.race([server.start(), sleep(PATIENCE_MS, undefined, { ref: false })]);
      this.#starting.add(starting);
      void starting.then(() => this.#starting.delete(starting));
    }
  }
}
