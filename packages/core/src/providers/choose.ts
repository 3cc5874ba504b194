import type { TaskKind } from "@taskherd/contract/tasks";
import { type ModelChoice, ModelChoiceError, resolveModel } from "@taskherd/models/providers";
import type { Core } from "../core.ts";

export interface ModelSetup {
  config: Pick<Core["config"], "providers" | "settings">;
  options: Pick<Core["options"], "demo" | "model">;
}

/** The model that a reference names, or the default for that kind of task. Throws a `ModelChoiceError`. */
export function modelFor(
  { config, options }: ModelSetup,
  reference: string | undefined,
  kind: TaskKind = "agent",
): ModelChoice {
  const { providers, settings } = config;
  if (providers.length === 0 && !options.demo) {
    throw new ModelChoiceError(
      "No model provider is set up. Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or add one at /v1/providers.",
    );
  }
  const preferred =
    (kind !== "chat" && kind !== "extraction" && settings.tasks.defaultProvider) || settings.chat.provider;
  return resolveModel(providers, reference || preferred || options.model);
}

/** Of an agent task, if this process has one. */
export function defaultModel(setup: ModelSetup): string | null {
  try {
    return referenceTo(modelFor(setup, undefined));
  } catch (error) {
    if (error instanceof ModelChoiceError) return null;
    throw error;
  }
}

export const referenceTo = ({ provider, model }: ModelChoice): string => `${provider.id}:${model}`;
