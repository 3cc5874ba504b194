import { z } from "zod";
import { httpUrl } from "./common.ts";

export const providerProtocol = z.enum(["openai-chat", "openai-responses", "anthropic-messages", "ollama"]);
export type ProviderProtocol = z.infer<typeof providerProtocol>;

const usdPerMillion = z.number().min(0);
export const modelPrice = z
  .strictObject({
    input: usdPerMillion,
    output: usdPerMillion,
    cached_input: usdPerMillion.optional().describe("Tokens read from the prompt cache. Default: input"),
    cache_write: usdPerMillion.optional().describe("Tokens written to the prompt cache. Default: input"),
  })
  .describe("USD per million tokens");
export type ModelPrice = z.infer<typeof modelPrice>;

const modelId = z.string().trim().min(1).max(200);
export const providerModel = z.strictObject({
  id: modelId,
  description: z.string().max(1000).optional().describe("Tells agents when to choose this model"),
  context_window: z.int().min(1).optional(),
  price: modelPrice.optional(),
});
export type ProviderModel = z.infer<typeof providerModel>;

const baseUrl = httpUrl.refine(
  (url) => !/^\w+:\/\/[^/?#]*@/.test(url),
  "must hold no user name or password: put the key in api_key",
);

const optional = {
  name: z.string().trim().min(1).max(200),
  api_key: z
    .string()
    .trim()
    .regex(/^[ -~]{1,8000}$/, "must be one line of ASCII characters"),
  default_model: modelId,
  requests_per_minute: z.int().min(1),
  max_concurrency: z.int().min(1),
  idle_timeout_seconds: z.number().positive().max(86_400),
  models: z
    .array(providerModel)
    .max(1000)
    .refine((models) => new Set(models.map(({ id }) => id)).size === models.length, "lists a model twice"),
};

export const providerInput = z.strictObject({
  id: z.string().regex(/^[A-Za-z0-9][\w.-]{0,63}$/, "use 1 to 64 letters, digits, '_', '.' or '-'"),
  protocol: providerProtocol,
  base_url: baseUrl,
  enabled: z.boolean().optional().describe("Default: true"),
  ...z.object(optional).partial().shape,
});
export type ProviderInput = z.infer<typeof providerInput>;

/** A provider with its key, as workers use it. `demo` is the built-in script, which nobody can save. */
export type Provider = Omit<ProviderInput, "protocol"> & { protocol: ProviderProtocol | "demo" };

/** `null` clears a field. */
export const providerPatch = z
  .strictObject({
    protocol: providerProtocol,
    base_url: baseUrl,
    enabled: z.boolean(),
    name: optional.name.nullable(),
    api_key: optional.api_key.nullable(),
    default_model: optional.default_model.nullable(),
    requests_per_minute: optional.requests_per_minute.nullable(),
    max_concurrency: optional.max_concurrency.nullable(),
    idle_timeout_seconds: optional.idle_timeout_seconds.nullable(),
    models: optional.models.nullable(),
  })
  .partial();
export type ProviderPatch = z.infer<typeof providerPatch>;

/** What the API shows of a provider. The key is never read back. */
export const providerView = z.object({
  ...providerInput.omit({ api_key: true }).shape,
  enabled: z.boolean(),
  has_api_key: z.boolean(),
  source: z.enum(["environment", "saved"]),
});
export type ProviderView = z.infer<typeof providerView>;

export const providerTestInput = z.strictObject({ model: modelId.optional().describe("Default: default_model") });
export type ProviderTestInput = z.infer<typeof providerTestInput>;

export const providerTestResult = z.object({
  ok: z.boolean(),
  model: z.string(),
  latency_ms: z.number(),
  reply: z.string().optional(),
  error: z.string().optional(),
});
export type ProviderTestResult = z.infer<typeof providerTestResult>;
