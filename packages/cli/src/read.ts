import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import type { JsonObject } from "@taskherd/contract/json";
import { UsageError } from "./exit.ts";

export const nameOf = (file: string): string => (file === "-" ? "stdin" : file);

/** A file's text, or stdin's for "-". */
export async function readText(file: string): Promise<string> {
  const bytes = await (file === "-" ? buffer(process.stdin) : readFile(file)).catch((error: Error) => {
    throw new UsageError(`Cannot read ${nameOf(file)}: ${error.message}`);
  });
  if (!isUtf8(bytes)) throw new UsageError(`${nameOf(file)} is not UTF-8 text. Save it as UTF-8.`);
  return new TextDecoder().decode(bytes);
}

/** An argument's own text, or stdin's for "-". */
export const textOrStdin = async (given: string): Promise<string> => (given === "-" ? readText(given) : given);

/** `source` names where the text came from. */
export function parseObject(source: string, text: string): JsonObject {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new UsageError(`${source}: not valid JSON (${(error as Error).message})`);
  }
  if (typeof value === "object" && value !== null && !Array.isArray(value)) return value as JsonObject;
  throw new UsageError(`${source}: expected a JSON object, in { and }`);
}

/** An option that takes a JSON object: written out, as @file, or as "-" for stdin. */
export async function objectFrom(flag: string, given: string | undefined): Promise<JsonObject | undefined> {
  if (given === undefined) return undefined;
  return parseObject(flag, given.startsWith("@") ? await readText(given.slice(1)) : await textOrStdin(given));
}
