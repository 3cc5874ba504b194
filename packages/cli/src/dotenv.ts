import { statSync } from "node:fs";
import { parseEnv } from "node:util";
import { UsageError } from "./exit.ts";
import { readText } from "./read.ts";

/** Variables that are already set win. */
export async function loadDotenv(path = ".env"): Promise<void> {
  // A folder of that name is a Python environment.
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory() !== false) return;
  for (const [name, value] of Object.entries(parseDotenv(await readText(path)))) process.env[name] ??= value;
}

const ASSIGNMENT = /^(?:export\s+)?([\w.-]+)\s*=\s*(.*)$/s;

/** Node's parser takes whatever comes before the next "=" for a name, so it gets nothing but tidy assignments. */
export function parseDotenv(text: string): NodeJS.Dict<string> {
  const variables: NodeJS.Dict<string> = {};
  const lines = text.split(/\r\n?|\n/);
  for (let index = 0; index < lines.length; index++) {
    const line = (lines[index] as string).trim();
    if (line === "" || line.startsWith("#")) continue;
    const where = `.env, line ${index + 1}`;
    const [, name, start = ""] = ASSIGNMENT.exec(line) ?? [];
    if (!name) throw new UsageError(`${where}: expected NAME=value, or # before a comment.`);
    let value = start;
    const quote = /^["'`]/.exec(value)?.[0];
    for (let rest = value.slice(1); quote && !rest.includes(quote); value += `\n${rest}`) {
      if (++index === lines.length) throw new UsageError(`${where}: the quote around ${name}'s value is never closed.`);
      rest = lines[index] as string;
    }
    variables[name] = parseEnv(`VALUE=${value}\n`).VALUE ?? "";
  }
  return variables;
}
