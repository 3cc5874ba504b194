import type { Json, JsonObject } from "@taskherd/contract/json";
import type { Command } from "commander";
import { connect } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { globals } from "../globals.ts";
import { print, printJson } from "../terminal/output.ts";
import { inert, toJson } from "../terminal/text.ts";
import { commaList, withExamples } from "./options.ts";
import { readSecret } from "./secrets.ts";
import { showFields } from "./show.ts";

const isGroup = (value: Json | undefined): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const valueAt = (settings: Json, key: string): Json | undefined =>
  key
    .split(".")
    .reduce<Json | undefined>(
      (group, name) => (isGroup(group) && Object.hasOwn(group, name) ? group[name] : undefined),
      settings,
    );

/** Each setting under its dotted key. */
const flatten = (value: Json, key: string): [string, Json][] =>
  isGroup(value) && Object.keys(value).length > 0
    ? Object.entries(value).flatMap(([name, each]) => flatten(each, key ? `${key}.${name}` : name))
    : [[key, value]];

const readSettings = async (): Promise<JsonObject> => (await connect().settings.get()) as JsonObject;

export function settingCommands(program: Command): void {
  const settings = program.command("settings").description("read and change the server's settings (admin)");
  withExamples(
    settings,
    "settings set timezone Europe/Berlin",
    "settings set telegram.botToken -",
    "settings reset tasks.retentionDays",
  );

  settings
    .command("list")
    .description("show every setting")
    .action(async () => show(await readSettings(), ""));

  settings
    .command("get [key]")
    .description("show a setting or a group of them")
    .action(async (key = "") => {
      const all = await readSettings();
      const value = key ? valueAt(all, key) : all;
      if (value !== undefined) return show(value, key);
      const { didYouMean } = await import("@taskherd/contract/problems");
      throw new UsageError(
        `There is no setting "${key}".${didYouMean(
          key,
          flatten(all, "").map(([name]) => name),
        )}`,
      );
    });

  settings
    .command("set <key> <value>")
    .description('change a setting; "-" reads the value from a hidden prompt or stdin')
    .action(async (key: string, given: string) => {
      const current = valueAt(await readSettings(), key);
      await change(key, parseValue(given === "-" ? await readSecret(key) : given, current));
    });

  settings
    .command("reset <key>")
    .description("restore a setting's default")
    .action((key: string) => change(key, null));
}

function show(value: Json, key: string): void {
  if (globals.json) printJson(value);
  else if (isGroup(value)) showFields(value, Object.fromEntries(flatten(value, key)));
  else print(typeof value === "string" ? inert(value) : toJson(value));
}

/** Reads the text as the kind of value that the setting has now. The server refuses what does not fit. */
function parseValue(text: string, current: Json | undefined): Json {
  if (typeof current === "string") return text;
  if (typeof current === "boolean" && /^(true|yes|on|1)$/i.test(text.trim())) return true;
  if (typeof current === "boolean" && /^(false|no|off|0)$/i.test(text.trim())) return false;
  if (Array.isArray(current) && !text.trimStart().startsWith("[")) return commaList(text);
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

async function change(key: string, value: Json): Promise<void> {
  const patch = key.split(".").reduceRight<Json>((inner, name) => ({ [name]: inner }), value);
  const settings = (await connect().settings.update(patch as JsonObject)) as JsonObject;
  const now = valueAt(settings, key) ?? null;
  showFields({ key, value: now }, Object.fromEntries(flatten(now ?? "removed", key)));
}
