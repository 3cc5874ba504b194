import type { ModelPrice as CataloguePrice, PriceCalculation, TieredPrices } from "@pydantic/genai-prices";
import type { ModelPrice, Provider } from "@taskherd/contract/providers";

export interface Tokens {
  /** Cache reads and writes included. */
  input: number;
  cached: number;
  cacheWrite: number;
  output: number;
}

export interface ModelFacts {
  contextWindow: number | undefined;
  /** The price now, for a prompt of this size. */
  price(inputTokens: number): ModelPrice | undefined;
}

/** Ollama's own default is a few thousand tokens, too few for an agent's prompt and tools. */
const OLLAMA_CONTEXT_WINDOW = 32_768;
const FREE: ModelPrice = { input: 0, output: 0 };
const DATED_PRICE_MS = 60_000;
const NAMED_VENDORS = ["openai", "anthropic", "google", "x-ai"];
const OPEN_WEIGHTS = /oss|gemma/i;

/** USD per million tokens, or undefined if the price is unknown. */
export const priceOf = async (provider: Provider, model: string): Promise<ModelPrice | undefined> =>
  (await factsOf(provider, model)).price(0);

export const contextWindowOf = async (provider: Provider, model: string): Promise<number | undefined> =>
  (await factsOf(provider, model)).contextWindow;

export function costOf(facts: ModelFacts, { input, cached, cacheWrite, output }: Tokens): number | null {
  const price = facts.price(input);
  if (!price) return null;
  const fresh = Math.max(0, input - cached - cacheWrite) * price.input;
  const cache = cached * (price.cached_input ?? price.input) + cacheWrite * (price.cache_write ?? price.input);
  return (fresh + cache + output * price.output) / 1e6;
}

/** Remembers a value for each provider object and model. A changed provider is a new object. */
export function perModel<T>(make: (provider: Provider, model: string) => T): (provider: Provider, model: string) => T {
  const known = new WeakMap<Provider, Map<string, T>>();
  return (provider, model) => {
    let models = known.get(provider);
    // Callers choose model names freely, so the map must not grow without end.
    if (!models || models.size > 1000) {
      models = new Map();
      known.set(provider, models);
    }
    let value = models.get(model);
    if (value === undefined) {
      value = make(provider, model);
      models.set(model, value);
    }
    return value;
  };
}

export const factsOf = perModel(async (provider, model): Promise<ModelFacts> => {
  if (provider.protocol === "demo") return { contextWindow: undefined, price: () => FREE };
  const own = provider.models?.find(({ id }) => id === model);
  const contextWindow = own?.context_window ?? (provider.protocol === "ollama" ? OLLAMA_CONTEXT_WINDOW : undefined);
  const stated = provider.protocol === "ollama" || (own?.price && contextWindow);
  const listed = stated ? undefined : await catalogueFacts(provider.base_url, model);
  return {
    contextWindow: contextWindow ?? listed?.contextWindow,
    price: (inputTokens) => own?.price ?? listed?.price(inputTokens),
  };
});

async function catalogueFacts(url: string, model: string): Promise<ModelFacts | undefined> {
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  const vendor = findProvider({ providerApiUrl: url });
  const lookUp = (): PriceCalculation | null => calcPrice({}, model, vendor && { providerId: vendor.id });
  const entry = lookUp();
  if (!entry) return undefined;
  // An unknown address that serves a closed model is a gateway to its vendor. Anyone can host an open one.
  if (!vendor && (!NAMED_VENDORS.includes(entry.provider.id) || OPEN_WEIGHTS.test(model))) return undefined;

  const changesWithTime = Array.isArray(entry.model.prices);
  let prices = entry.model_price;
  let readAt = Date.now();
  return {
    contextWindow: entry.model.context_window,
    price(inputTokens) {
      if (changesWithTime && Math.abs(Date.now() - readAt) > DATED_PRICE_MS) {
        prices = lookUp()?.model_price ?? prices;
        readAt = Date.now();
      }
      return priceAt(prices, inputTokens);
    },
  };
}

function priceAt(prices: CataloguePrice, inputTokens: number): ModelPrice | undefined {
  const input = tierAt(prices.input_mtok, inputTokens);
  // The catalogue gives a free model no prices at all.
  if (input === undefined) return Object.keys(prices).length === 0 ? FREE : undefined;
  return {
    input,
    output: tierAt(prices.output_mtok, inputTokens) ?? 0,
    cached_input: tierAt(prices.cache_read_mtok, inputTokens),
    cache_write: tierAt(prices.cache_write_mtok, inputTokens),
  };
}

function tierAt(price: number | TieredPrices | undefined, inputTokens: number): number | undefined {
  if (typeof price !== "object") return price;
  return price.tiers.findLast(({ start }) => inputTokens > start)?.price ?? price.base;
}
