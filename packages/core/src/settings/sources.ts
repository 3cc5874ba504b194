import type { SettingsSources } from "@taskherd/contract/settings-view";
import type { Core } from "../core.ts";
import { readSaved } from "./load.ts";
import { leavesOf } from "./tree.ts";

export async function sourcesOfSettings(core: Core): Promise<SettingsSources["sources"]> {
  const saved = leavesOf(await readSaved(core)).map(({ path }) => [path.join("."), "saved"]);
  return Object.fromEntries(core.options.timezone ? [["timezone", "environment"], ...saved] : saved);
}
