import { pause } from "@taskherd/core/db/lasting-session";
import { modelFor, referenceTo } from "@taskherd/core/providers/choose";
import { throughOutages } from "@taskherd/core/tasks/commit";
import { messageOf } from "@taskherd/engine/errors";
import type { Entry, EntryOf } from "@taskherd/engine/journal";
import type { ModelFailure, ModelRequest } from "@taskherd/engine/model";
import type { ModelEffect } from "@taskherd/engine/program";
import { callModel, type ModelCall } from "@taskherd/models/call";
import { contextWindowOf } from "@taskherd/models/prices";
import type { ModelChoice } from "@taskherd/models/providers";
import { whenAllowed } from "./admission.ts";
import type { Claim } from "./claim.ts";
import { afterFailure, modelToTry, type Try } from "./model-retries.ts";
import { systemPrompt, tokensOfPreamble } from "./prompt/system.ts";

type Prompt = Pick<ModelCall, "system" | "tools" | "options">;

const NO_TOOLS: ModelCall["tools"] = [];

/** One try at a model call. Each failure is an entry, so that retries go on where they were after a crash or a wait. */
export async function modelStep(
  claim: Claim,
  { key, request }: ModelEffect,
  earlier: readonly Entry[],
): Promise<Entry | undefined> {
  const { modelSignal: signal } = claim;
  const tries = earlier.flatMap((entry): Try[] => (entry.type === "model.retried" ? [entry.data] : []));
  const last = earlier.at(-1);
  if (last?.type === "model.retried" && !last.data.on) await pause(last.data.delay_ms, signal);

  let choices: ModelChoice[];
  try {
    choices = choicesFor(claim, request);
  } catch (error) {
    const failure: ModelFailure = { kind: "fatal", message: messageOf(error) };
    return { type: "model.failed", data: { key, model: claim.task.spec.model ?? "", ms: 0, error: failure } };
  }
  const models = choices.map(referenceTo);
  const model = modelToTry(models, tries, claim.model);
  const choice = choices[models.indexOf(model)] as ModelChoice;
  const prompt = await promptFor(claim, request, choice, model);
  return whenAllowed(claim, { key, model, choice, earlier }, async () => {
    if (!(await claim.mayStart(signal))) return undefined;
    const entry = await ask(claim, { key, request }, choice, prompt);
    if (entry.type === "model.replied") return entry;
    if (signal.aborted) return undefined;
    return request.aside?.once ? entry : afterFailure(entry.data, models, tries);
  });
}

async function ask(
  claim: Claim,
  { key, request: { messages, aside } }: Omit<ModelEffect, "do">,
  choice: ModelChoice,
  prompt: Prompt,
): Promise<EntryOf<"model.replied"> | EntryOf<"model.failed">> {
  const onDelta: ModelCall["onDelta"] = aside
    ? undefined
    : (kind, text) => claim.showLive("model.delta", { key, kind, text });
  const startedAt = performance.now();
  const outcome = await callModel({ ...choice, messages, ...prompt, signal: claim.modelSignal, onDelta });
  const call = { key, model: referenceTo(choice), ms: Math.round(performance.now() - startedAt) };
  if ("kind" in outcome) {
    if (outcome.kind === "rate_limit") await claim.throttle.refused(call.model, outcome.retry_after_ms);
    return { type: "model.failed", data: { ...call, error: outcome } };
  }
  const data = { ...call, aside: aside && (true as const), ...outcome };
  await claim.tab.add(data);
  return { type: "model.replied", data };
}

/** The model and its fallbacks. */
function choicesFor({ core, task: { spec, kind } }: Claim, { aside }: ModelRequest): ModelChoice[] {
  const references = aside?.model ? [aside.model] : [spec.model, ...(spec.fallback_models ?? [])];
  return references.map((reference) => modelFor(core, reference, kind));
}

async function promptFor(claim: Claim, { aside }: ModelRequest, choice: ModelChoice, model: string): Promise<Prompt> {
  if (aside) return { system: aside.system ?? "", tools: NO_TOOLS, options: aside.options };
  const toolset = claim.toolset();
  const system = await throughOutages(async () => systemPrompt(claim, toolset), claim.signal);
  if (claim.model !== model) claim.contextWindow = await contextWindowOf(choice.provider, choice.model);
  claim.model = model;
  claim.overheadTokens = tokensOfPreamble(system, toolset.definitions);
  return { system, tools: toolset.definitions, options: claim.task.spec.model_options };
}
