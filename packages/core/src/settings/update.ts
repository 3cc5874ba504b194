import { isJsonObject, type JsonObject } from "@taskherd/contract/json";
import { didYouMean } from "@taskherd/contract/problems";
import { type Settings, settings } from "@taskherd/contract/settings";
import { toJson } from "@taskherd/engine/storable";
import type { Core, Tx } from "../core.ts";
import { looksMasked, unlessMask } from "../encryption/mask.ts";
import { invalid } from "../errors.ts";
import { checkModel } from "../providers/check-model.ts";
import { explainIssue, refusalOf } from "../refusals.ts";
import { followSettingsZone } from "../schedules/zone.ts";
import { checkChatTools } from "../tasks/checks.ts";
import { changeConfig } from "./config.ts";
import { readSaved, withDefaults } from "./load.ts";
import { isSealed, isSecret } from "./secret-fields.ts";
import { leavesOf, mapTexts, merge, valueAt } from "./tree.ts";

const MODEL_KEYS = [
  "chat.provider",
  "tasks.defaultProvider",
  "tasks.loopDetection.smartProvider",
  "factExtraction.providerId",
  "stt.rewrite.providerId",
];

/** Gives the settings as they now are, with secrets in clear. */
export async function updateSettings(tx: Tx, patch: JsonObject): Promise<Settings> {
  await changeConfig(tx);
  const saved = await readSaved(tx);
  const before = withDefaults(tx, saved);
  checkRemovals(before, patch);
  const merged = merge(withoutReplacedServers(saved, patch), asMeant(patch, saved));
  const checked = settings.safeParse(merged, { error: explainIssue });
  if (!checked.success) throw refusalOf(checked.error);
  await checkNames(tx, before, checked.data);
  const sealed = mapTexts(merged, (text, path) => (isSealed(path) ? tx.cipher.seal(text) : text));
  await tx.db
    .updateTable("config")
    .set({ settings: toJson(sealed) })
    .execute();
  const after = withDefaults(tx, merged);
  if (after.timezone !== before.timezone) await followSettingsZone(tx);
  return after;
}

/** Without the spaces and line ends that pasting adds, and with the stored secret in place of its mask. */
const asMeant = (patch: JsonObject, saved: JsonObject): JsonObject =>
  mapTexts(patch, (given, path) => {
    const text = path[0] === "mcpServers" && path[2] === "args" ? given : given.trim();
    if (!isSecret(path)) return text;
    const stored = valueAt(saved, path) as string | undefined;
    const secret = unlessMask(text, stored);
    if (looksMasked(secret))
      throw invalid(`${path.join(".")}: this is the mask of another value. Send the secret itself.`);
    return secret;
  });

/** A null leaves nothing in the merged settings, so a mistyped key would pass unseen. */
function checkRemovals(current: Settings, patch: JsonObject): void {
  for (const { path, value } of leavesOf(patch)) {
    if (value !== null || path[0] === "mcpServers" || valueAt(current, path) !== undefined) continue;
    const known = Object.keys(valueAt(current, path.slice(0, -1)) ?? {});
    throw invalid(`${path.join(".")}: there is no such setting.${didYouMean(path.at(-1) ?? "", known)}`);
  }
}

/** A server that changes between `url` and `command` keeps nothing of its other form but `approval`. */
function withoutReplacedServers(saved: JsonObject, { mcpServers }: JsonObject): JsonObject {
  const removals = Object.entries(isJsonObject(mcpServers) ? mcpServers : {}).flatMap(
    ([name, server]): [string, JsonObject][] => {
      if (valueAt(server, ["url"])) return [[name, { command: null, args: null, env: null }]];
      return valueAt(server, ["command"]) ? [[name, { url: null, headers: null }]] : [];
    },
  );
  return merge(saved, { mcpServers: Object.fromEntries(removals) });
}

/** Only names that changed, so that one whose provider or tool has since gone blocks no other change. */
async function checkNames(core: Core, before: Settings, after: Settings): Promise<void> {
  for (const key of MODEL_KEYS) {
    const [old, reference] = [before, after].map((each) => valueAt(each, key.split(".")) as string);
    if (reference !== old) await checkModel(core, key, reference);
  }
  const added = after.chat.tools.filter((name) => !before.chat.tools.includes(name));
  if (added.length > 0) await checkChatTools(core, added);
}
