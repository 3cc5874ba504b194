import { type Provider, providerInput } from "@taskherd/contract/providers";

export interface ModelChoice {
  provider: Provider;
  model: string;
}

/** A provider or model that cannot be used. The message lists those that can. */
export class ModelChoiceError extends Error {
  override name = "ModelChoiceError";
}

const ONLY_DEMO: Provider[] = [{ id: "demo", protocol: "demo", base_url: "", default_model: "tour" }];

const VENDORS = [
  { id: "openai", protocol: "openai-chat", base_url: "https://api.openai.com/v1", default_model: "gpt-5.4-mini" },
  {
    id: "anthropic",
    protocol: "anthropic-messages",
    base_url: "https://api.anthropic.com",
    default_model: "claude-sonnet-4-6",
  },
] as const;

/**
 * The providers that `OPENAI_*` and `ANTHROPIC_*` define. Throws, naming the variable, if one is malformed.
 * `TASKHERD_MODEL` sets its provider's default model, since a local server has none of the vendor's.
 */
export function providersFromEnv(env: Record<string, string | undefined>): Provider[] {
  const [, chosen = "", model = ""] = /^([^:]*):(.*)$/.exec(env.TASKHERD_MODEL?.trim() ?? "") ?? [];
  return VENDORS.flatMap((vendor) => {
    const prefix = vendor.id.toUpperCase();
    const key = env[`${prefix}_API_KEY`]?.trim();
    const url = env[`${prefix}_BASE_URL`]?.trim().replace(/\/+$/, "");
    if (!key && !url) return [];
    const parsed = providerInput.safeParse({ ...vendor, ...(key && { api_key: key }), ...(url && { base_url: url }) });
    const isChosen = chosen.trim().toLowerCase() === vendor.id && model !== "";
    if (parsed.success) return [isChosen ? { ...parsed.data, default_model: model.trim() } : parsed.data];
    const [issue] = parsed.error.issues;
    throw new Error(`${prefix}_${String(issue?.path[0]).toUpperCase()}: ${issue?.message}`);
  });
}

/** Resolves `provider:model`, `provider` (its default model) or nothing (the first provider's default model). */
export function resolveModel(providers: readonly Provider[], reference: string | undefined): ModelChoice {
  const known = orDemo(providers);
  const text = reference?.trim();
  if (!text) return firstDefault(known);
  const colon = text.indexOf(":");
  if (colon < 0) return withModel(known, findProvider(known, text), undefined);
  return withModel(known, findProvider(known, text.slice(0, colon).trim()), text.slice(colon + 1).trim());
}

/** Resolves an agent's choice. Unlike `resolveModel`, it keeps to a provider's `models` where there is such a list. */
export function chooseModel(providers: readonly Provider[], wish: { provider?: string; model?: string }): ModelChoice {
  const known = orDemo(providers);
  const name = wish.provider?.trim();
  const model = wish.model?.trim();
  if (name) {
    const provider = findProvider(known, name);
    if (!model || !provider.models?.length) return withModel(known, provider, model);
    return findModel(known, [provider], model);
  }
  return model ? findModel(known, known.filter(isEnabled), model) : firstDefault(known);
}

const orDemo = (providers: readonly Provider[]): readonly Provider[] => (providers.length ? providers : ONLY_DEMO);
const isEnabled = (provider: Provider): boolean => provider.enabled !== false;
const defaultModelOf = (provider: Provider): string | undefined => provider.default_model ?? provider.models?.[0]?.id;

function modelsOf(provider: Provider): string[] {
  const listed = provider.models?.map(({ id }) => id) ?? [];
  return [...new Set(provider.default_model ? [provider.default_model, ...listed] : listed)];
}

function firstDefault(known: readonly Provider[]): ModelChoice {
  const provider = known.find((each) => isEnabled(each) && defaultModelOf(each));
  if (!provider) throw refusal(known, "No enabled provider has a default model.");
  return withModel(known, provider, undefined);
}

function withModel(known: readonly Provider[], provider: Provider, wanted: string | undefined): ModelChoice {
  const model = wanted || defaultModelOf(provider);
  if (!model) throw refusal(known, `The provider "${provider.id}" has no default model, so name one.`);
  if (provider.protocol === "demo" && model !== provider.default_model) {
    throw refusal(known, `There is no demo called "${model}".`);
  }
  return { provider, model };
}

function findProvider(known: readonly Provider[], name: string): Provider {
  const lower = name.toLowerCase();
  const exact = known.find(({ id }) => id === name);
  const [provider, rival] = exact
    ? [exact]
    : known.filter((each) => each.id.toLowerCase() === lower || each.name?.toLowerCase() === lower);
  if (!provider) throw refusal(known, `There is no provider "${name}". A model is written provider:model.`);
  if (rival) throw refusal(known, `Several providers are called "${name}", so use an id.`);
  if (!isEnabled(provider)) throw refusal(known, `The provider "${provider.id}" is disabled.`);
  return provider;
}

function findModel(known: readonly Provider[], among: readonly Provider[], wanted: string): ModelChoice {
  const lower = wanted.toLowerCase();
  const [choice, rival] = among.flatMap((provider) => {
    const model = modelsOf(provider).find((id) => [id, `${provider.id}:${id}`].some((n) => n.toLowerCase() === lower));
    return model ? [{ provider, model }] : [];
  });
  if (!choice) throw refusal(known, `The model "${wanted}" is not enabled.`);
  if (rival) throw refusal(known, `Several providers have the model "${wanted}", so name the provider too.`);
  return choice;
}

/** Every `provider:model` that can be chosen. */
export const choicesAmong = (providers: readonly Provider[]): string[] =>
  providers.filter(isEnabled).flatMap((provider) => {
    const models = modelsOf(provider);
    return (models.length ? models : ["<model>"]).map((model) => `${provider.id}:${model}`);
  });

function refusal(known: readonly Provider[], problem: string): ModelChoiceError {
  const hint = known === ONLY_DEMO ? " To connect a model, set OPENAI_API_KEY or ANTHROPIC_API_KEY." : "";
  return new ModelChoiceError(`${problem} Valid choices: ${choicesAmong(known).join(", ") || "none"}.${hint}`);
}
