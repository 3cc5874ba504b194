import { isUtf8 } from "node:buffer";
import { messageOf } from "@taskherd/engine/errors";
import { parse } from "yaml";
import { invalid } from "../errors.ts";

/** What a SKILL.md says. */
export interface SkillDocument {
  name: string;
  description: string;
  instructions: string;
  requiredVariables: string[];
  requiredTools: string[];
  platforms: string[];
}

export const MAX_SKILL_BYTES = 256 * 1024;
const MAX_FRONT_MATTER = 16 * 1024;
const MAX_DESCRIPTION = 2000;
const MAX_NAME = 64;

export const slugOf = (text: string): string =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-/, "")
    .slice(0, MAX_NAME)
    .replace(/-$/, "");

/** Throws a refusal that says what is wrong with the file. */
export function parseSkill(bytes: Uint8Array): SkillDocument {
  if (!isUtf8(bytes) || bytes.includes(0)) throw invalid("SKILL.md is not UTF-8 text. Save it as UTF-8.");
  const lines = new TextDecoder().decode(bytes).split(/\r\n?|\n/);
  const isFence = (line = ""): boolean => line.trimEnd() === "---";
  const opens = lines.findIndex((line) => line.trim());
  if (!isFence(lines[opens])) throw invalid("SKILL.md must begin with a line of ---, then a name and a description.");
  const closes = lines.findIndex((line, index) => index > opens && isFence(line));
  if (closes < 0) throw invalid("The front matter of SKILL.md has no closing line of ---.");

  // The lines above stay, so that an error gives the file's own line number.
  const fields = readFields(lines.slice(0, closes).join("\n"));
  const name = slugOf(textOf(fields, "name"));
  if (!name) throw invalid("The name in SKILL.md needs a letter from a to z, or a digit.");
  const description = textOf(fields, "description");
  if (description.length > MAX_DESCRIPTION)
    throw invalid(`The description in SKILL.md is over ${MAX_DESCRIPTION} characters.`);
  return {
    name,
    description,
    instructions: lines
      .slice(closes + 1)
      .join("\n")
      .trim(),
    requiredVariables: listOf(fields, "required_env_vars"),
    requiredTools: listOf(fields, "requires_toolsets"),
    platforms: listOf(fields, "platforms").map((platform) => platform.toLowerCase()),
  };
}

/** People and models write `description: Use when: …`, which YAML would take for a nested map. */
const foldPlainDescription = (yaml: string): string =>
  yaml.replace(/^(description:)[ \t]+(?=[^\s"'>|].*:(?:\s|$))/im, "$1 >-\n ");

function readFields(yaml: string): Map<string, unknown> {
  if (yaml.length > MAX_FRONT_MATTER)
    throw invalid(`The front matter of SKILL.md is over ${MAX_FRONT_MATTER} characters.`);
  try {
    const fields = parse(foldPlainDescription(yaml), { schema: "failsafe", logLevel: "error" }) ?? {};
    return new Map(Object.entries(fields).map(([key, value]) => [key.toLowerCase(), value]));
  } catch (error) {
    throw invalid(`The front matter of SKILL.md is not valid YAML: ${messageOf(error).split(":\n")[0]}`);
  }
}

function textOf(fields: Map<string, unknown>, key: string): string {
  const value = fields.get(key) ?? "";
  if (typeof value !== "string") throw invalid(`The ${key} in SKILL.md must be text. Put it in quotes.`);
  if (!value.trim()) throw invalid(`The front matter of SKILL.md needs a ${key}.`);
  return value.trim().replace(/\s+/g, " ");
}

function listOf(fields: Map<string, unknown>, key: string): string[] {
  const items = [fields.get(key) ?? []].flat();
  if (items.some((item) => typeof item !== "string")) throw invalid(`${key} in SKILL.md must be a list of names.`);
  return [...new Set(items.join().split(/[\s,]+/))].filter((name) => !["", "null", "~"].includes(name));
}
