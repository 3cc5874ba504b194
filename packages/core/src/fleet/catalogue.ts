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
  #readAt = -KEPT_MS;

  constructor(local: () => Published) {
    this.local = local;
  }

  /** Reads the workers' lists again unless a recent copy is `enough`. */
  async read(core: Core, enough: (known: Known) => boolean = () => false): Promise<Known> {
    this.#known ??= knownFrom([this.local()]);
    const isRecent = performance.now() - this.#readAt < KEPT_MS;
    if (isRecent && enough(this.#known)) return this.#known;
    // Requests that arrive meanwhile make do with the copy, if they can.
    this.#readAt = performance.now();
    const rows = await core.db
      .selectFrom("catalogues")
      .select("published")
      .where("hash", "in", core.db.selectFrom("workers").select("catalogue_hash"))
      .execute();
    this.#known = knownFrom([this.local(), ...rows.map((row) => row.published)]);
    return this.#known;
  }
}

function knownFrom(all: Published[]): Known {
  const lastWins = all.toReversed();
  return {
    all,
    tools: new Map(lastWins.flatMap(({ tools }) => tools.map((tool) => [wireName(tool.name), tool]))),
    contexts: new Map(lastWins.flatMap(({ contexts }) => contexts.map((context) => [context.type, context]))),
  };
}
