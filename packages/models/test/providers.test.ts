import { providerInput, providerView } from "@taskherd/contract/providers";
import { expect, test } from "vitest";
import { contextWindowOf, costOf, factsOf, priceOf } from "../src/prices.ts";
import { chooseModel, ModelChoiceError, providersFromEnv, resolveModel } from "../src/providers.ts";

const at = (base_url, fields = {}) => ({ id: "p", protocol: "openai-chat", base_url, ...fields });
const LOCAL = "http://127.0.0.1:8000/v1";
const providers = [
  at(LOCAL, { id: "off", enabled: false, default_model: "gone" }),
  at(LOCAL, { id: "home", name: "My Box", default_model: "a", models: [{ id: "both" }, { id: "org/b:8b" }] }),
  at(LOCAL, { id: "away", default_model: "both" }),
];
const named = ({ provider, model }) => `${provider.id}:${model}`;

test("the environment defines providers, whatever spaces and slashes it holds", () => {
  expect(providersFromEnv({ OPENAI_API_KEY: " ", ANTHROPIC_BASE_URL: "" })).toEqual([]);
  expect(providersFromEnv({ OPENAI_BASE_URL: ` ${LOCAL}// `, ANTHROPIC_API_KEY: "key\r\n" })).toMatchObject([
    { id: "openai", protocol: "openai-chat", base_url: LOCAL },
    { id: "anthropic", protocol: "anthropic-messages", base_url: "https://api.anthropic.com", api_key: "key" },
  ]);
  const local = providersFromEnv({ OPENAI_BASE_URL: LOCAL, ANTHROPIC_API_KEY: "k", TASKHERD_MODEL: "openai:qwen:7b" });
  for (const wish of [{ provider: "openai" }, { model: "qwen:7b" }])
    expect(chooseModel(local, wish).model).toBe("qwen:7b");
  expect(chooseModel(local, { provider: "anthropic" }).model).toMatch(/^claude/);
  expect(() => providersFromEnv({ OPENAI_BASE_URL: "localhost:8000" })).toThrow(/^OPENAI_BASE_URL: expected an http/);
  expect(() => providersFromEnv({ OPENAI_API_KEY: "a\nb" })).toThrow(/^OPENAI_API_KEY: must be one line/);
});

test("a provider's view cannot hold its key", () => {
  const view = { ...at(LOCAL, { api_key: "secret" }), enabled: true, has_api_key: true, source: "saved" };
  expect(providerView.parse(view)).not.toHaveProperty("api_key");
  expect(providerInput.safeParse(at("http://me:secret@127.0.0.1/v1")).success).toBe(false);
});

test.each([
  [undefined, "home:a"],
  ["away", "away:both"],
  [" HOME: org/new:70b ", "home:org/new:70b"],
])("the reference %j is %s", (reference, expected) => {
  expect(named(resolveModel(providers, reference))).toBe(expected);
});

test.each([
  [{}, "home:a"],
  [{ provider: "my box" }, "home:a"],
  [{ model: "org/b:8b" }, "home:org/b:8b"],
  [{ model: "away:both" }, "away:both"],
  [{ provider: "away", model: "unlisted" }, "away:unlisted"],
])("the wish %j is %s", (wish, expected) => {
  expect(named(chooseModel(providers, wish))).toBe(expected);
});

test.each([
  { provider: "off" },
  { provider: "none" },
  { model: "both" },
  { model: "gone" },
  { provider: "home", model: "z" },
])("the wish %j is refused with the valid choices", (wish) => {
  expect(() => chooseModel(providers, wish)).toThrow("Valid choices: home:a, home:both, home:org/b:8b, away:both.");
});

test("the demo stands in only while there is no provider", () => {
  expect(named(resolveModel([], undefined))).toBe("demo:tour");
  expect(() => resolveModel([], "openai:gpt-5")).toThrow(/OPENAI_API_KEY/);
  expect(() => resolveModel(providers, "demo:tour")).toThrow(ModelChoiceError);
  expect(() => resolveModel(providers.slice(0, 1), undefined)).toThrow(ModelChoiceError);
});

test("the default models have prices", async () => {
  for (const provider of providersFromEnv({ OPENAI_API_KEY: "key", ANTHROPIC_API_KEY: "key" })) {
    expect((await priceOf(provider, provider.default_model)).output).toBeGreaterThan(0);
  }
});

test("a provider's own entry wins over the catalogue, field by field", async () => {
  const provider = at("https://api.openai.com/v1", { models: [{ id: "gpt-4o", price: { input: 1, output: 2 } }] });
  expect(await priceOf(provider, "gpt-4o")).toEqual({ input: 1, output: 2 });
  expect(await contextWindowOf(provider, "gpt-4o")).toBe(128_000);
});

test("an unknown address is priced only for closed models", async () => {
  expect(await priceOf(at(LOCAL), "gpt-4o")).toMatchObject({ input: 2.5, output: 10 });
  for (const model of ["small", "gpt-oss-120b", "deepseek-r1"]) expect(await priceOf(at(LOCAL), model)).toBeUndefined();
});

test("cache reads, cache writes and long prompts have their own rates", async () => {
  const facts = await factsOf(at("https://api.anthropic.com"), "claude-sonnet-4-5");
  expect(costOf(facts, { input: 100_000, cached: 50_000, cacheWrite: 40_000, output: 1000 })).toBeCloseTo(0.21, 9);
  expect(costOf(facts, { input: 300_000, cached: 0, cacheWrite: 0, output: 0 })).toBeCloseTo(1.8, 9);
});
