import type { JsonObject } from "@taskherd/contract/json";
import { type Settings, settings } from "@taskherd/contract/settings";
import type { Core } from "../core.ts";
import { isSealed } from "./secret-fields.ts";
import { mapTexts, valueAt } from "./tree.ts";

/** Only what admins have set, with secrets in clear. */
export async function readSaved({ db, cipher }: Core): Promise<JsonObject> {
  const row = await db.selectFrom("config").select("settings").executeTakeFirstOrThrow();
  const saved = mapTexts(row.settings, (text, path) => (isSealed(path) ? cipher.open(text) : text));
  // During a deploy, a newer release may save keys that this one does not know.
  for (const issue of settings.safeParse(saved).error?.issues ?? []) {
    if (issue.code !== "unrecognized_keys") continue;
    for (const key of issue.keys) delete (valueAt(saved, issue.path) as JsonObject)[key];
  }
  return saved;
}

export const withDefaults = ({ options }: Core, saved: JsonObject): Settings =>
  settings.parse({ timezone: options.timezone, ...saved });

export const loadSettings = async (core: Core): Promise<Settings> => withDefaults(core, await readSaved(core));
