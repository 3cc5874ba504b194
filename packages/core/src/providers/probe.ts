import type { ProviderTestResult } from "@taskherd/contract/providers";
import { callModel } from "@taskherd/models/call";
import type { Core } from "../core.ts";
import { conflict, invalid } from "../errors.ts";
import type { Owner } from "../owner.ts";
import { recordUsage } from "../spending/ledger.ts";
import { loadProviders } from "./load.ts";
import { providerWithId } from "./manage.ts";
import { environmentModels } from "./workers.ts";

const TIMEOUT_SECONDS = 90;
const SHOWN_CHARACTERS = 200;

/** Makes one short call, even to a disabled provider, to show whether its address, key and model work. */
export async function probeProvider(
  core: Core,
  owner: Owner,
  id: string,
  wanted?: string,
): Promise<ProviderTestResult> {
  const provider = providerWithId(await loadProviders(core, (await environmentModels(core)).providers), id);
  if (provider.api_key === "")
    throw conflict(`Only the workers have the key of "${id}", so this API cannot test it. Run a short task instead.`);
  const model = wanted ?? provider.default_model ?? provider.models?.[0]?.id;
  if (!model) throw invalid("model: required, since this provider has no default_model");
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  const startedAt = performance.now();
  const outcome = await callModel({
    provider,
    model,
    system: "This is a connection test.",
    messages: [{ role: "user", text: "Reply with the word OK." }],
    tools: [],
    signal,
  });
  const latency_ms = Math.round(performance.now() - startedAt);
  if ("kind" in outcome) {
    const error = signal.aborted ? `There was no answer within ${TIMEOUT_SECONDS} seconds.` : outcome.message;
    return { ok: false, model, latency_ms, error };
  }
  await recordUsage(core, { userId: owner.id, model: `${id}:${model}`, usage: outcome.usage });
  return { ok: true, model, latency_ms, reply: outcome.text.slice(0, SHOWN_CHARACTERS) };
}
