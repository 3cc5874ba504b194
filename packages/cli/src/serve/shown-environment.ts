import type { SettingsSources } from "@taskherd/contract/settings-view";
import { type Environment, VARIABLE_NAMES, type Variables } from "./environment.ts";

const PROVIDER_VARIABLES = ["OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"];
const HIDDEN = "••••••••";

/** A URL can hold a password before its host or in its query. */
function shown(name: string, value: string): string {
  if (value && /_KEY(_|$)/.test(name)) return HIDDEN;
  return name.endsWith("_URL") ? value.replace(/\/\/.*@/s, `//${HIDDEN}@`).replace(/\?.*/s, `?${HIDDEN}`) : value;
}

/** What this process read at start, for an admin to see. */
export function shownEnvironment(env: Environment, variables: Variables): SettingsSources["environment"] {
  return [...new Set([...VARIABLE_NAMES, ...PROVIDER_VARIABLES])].map((name) => ({
    name,
    value: shown(name, String(env[name as keyof Environment] ?? variables[name]?.trim() ?? "")),
    source: variables[name]?.trim() ? "environment" : "default",
  }));
}
