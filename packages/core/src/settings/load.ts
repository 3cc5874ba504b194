import { type Settings, settings } from "@taskherd/contract/settings";
import type { Core } from "../core.ts";

export async function loadSettings(core: Core): Promise<Settings> {
  const saved = await core.db.selectFrom("config").select("settings").executeTakeFirstOrThrow();
  return settings.parse({ timezone: core.options.timezone, ...saved.settings });
}
