import type { ContextType, Published, Tool } from "@taskherd/contract/tools";
import { wireName } from "@taskherd/engine/model";
import type { Core } from "../core.ts";

export interface Known {
  /** This process's first, then the workers'. */
  all: Published[];
  /** By wire name. */
  tools: Map<string, Tool>;
  contexts: Map<string, ContextType>;
}

const KEPT_MS = 5000;

/** What can be run: by this process, or by any worker that was seen lately. */
export class Catalogue {
  readonly local: () => Published;
  #known: Known | undefined;
  #readAt = 0;

  constructor(local: () => Published) {
    this.local = local;
  }

  /** Reads the workers' lists again unless a recent copy is `enough`. */
  async read(core: Core, enough: (known: Known) => boolean = () => false): Promise<Known> {
    if (this.#known && performance.now() - this.#readAt < KEPT_MS && enough(this.#known)) return this.#known;
    const rows = await core.db
      .selectFrom("catalogues")
      .select("published")
      .where("hash", "in", core.db.selectFrom("workers").select("catalogue_hash"))
      .execute();
    const all = [this.local(), ...rows.map((row) => row.published)];
    const lastWins = all.toReversed();
    this.#readAt = performance.now();
    this.#known = {
      all,
      tools: new Map(lastWins.flatMap(({ tools }) => tools.map((tool) => [wireName(tool.name), tool]))),
      contexts: new Map(lastWins.flatMap(({ contexts }) => contexts.map((context) => [context.type, context]))),
    };
    return this.#known;
  }
}
