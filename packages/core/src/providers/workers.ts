// An API needs no provider keys, so the variables that define providers may be set only on the workers.
import type { Provider } from "@taskherd/contract/providers";
import { sql } from "kysely";
import type { Core } from "../core.ts";
import type { ModelSetup } from "./choose.ts";
import { loadProviders } from "./load.ts";

/** What a worker publishes of its environment. A key leaves only an empty text, which says that there is one. */
export interface SharedModels {
  providers: Provider[];
  model?: string;
  demo: boolean;
}

const KEPT_MS = 2000;
/** By the settings, which are a new object after every change of a provider too. */
const recent = new WeakMap<object, { setup: ModelSetup; at: number }>();

export const sharedModels = ({ options: { providers, model, demo } }: Core): SharedModels => ({
  providers: providers.map((provider) => ({ ...provider, api_key: provider.api_key && "" })),
  model,
  demo,
});

/** This process's own, unless it has none: then those of the newest worker that is running and has some. */
export async function environmentModels({ db, options }: Core): Promise<SharedModels> {
  if (hasOwn({ options })) return options;
  const newest = await db
    .selectFrom("workers")
    .innerJoin("catalogues", "hash", "catalogue_hash")
    .select(sql<SharedModels>`published -> 'models'`.as("models"))
    .where("state", "=", "live")
    .where(sql<boolean>`json_array_length(published -> 'models' -> 'providers') > 0`)
    .orderBy("created_at", "desc")
    .limit(1)
    .executeTakeFirst();
  return newest?.models ?? options;
}

export const hasOwn = ({ options }: Pick<Core, "options">): boolean => options.providers.length > 0 || options.demo;

/** For judging and showing what a worker would choose, never for calling it. */
export async function workersSetup(core: Core): Promise<ModelSetup> {
  if (hasOwn(core)) return core;
  const { settings } = core.config;
  const known = recent.get(settings);
  if (known && performance.now() - known.at < KEPT_MS) return known.setup;
  const setup = await setupOf(core, { ...(await environmentModels(core)), demo: false });
  recent.set(settings, { setup, at: performance.now() });
  return setup;
}

const setupOf = async (core: Core, { providers, ...options }: SharedModels): Promise<ModelSetup> => ({
  config: { settings: core.config.settings, providers: await loadProviders(core, providers) },
  options,
});

const loaded = new WeakMap<SharedModels, ModelSetup>();

/** Those of the workers that were seen lately and have any model. Like `workersSetup`, only for judging. */
export async function workerSetups(core: Core, age: "recent" | "fresh"): Promise<ModelSetup[]> {
  const { all } = await core.catalogue.read(core, () => age === "recent");
  const setups: ModelSetup[] = [];
  for (const { models } of all as { models?: SharedModels }[]) {
    if (!models) continue;
    const known = loaded.get(models);
    const setup = known?.config.settings === core.config.settings ? known : await setupOf(core, models);
    loaded.set(models, setup);
    if (setup.config.providers.length > 0 || models.demo) setups.push(setup);
  }
  return setups;
}
