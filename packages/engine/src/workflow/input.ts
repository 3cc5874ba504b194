import { isDeepStrictEqual } from "node:util";
import { isJsonObject, type Json, type JsonObject } from "@taskherd/contract/json";
import { RE2JS } from "re2js";
import { messageOf } from "../errors.ts";
import type { FieldSource } from "./schema.ts";
import type { Path, Report } from "./template.ts";
import { kindOf } from "./values.ts";

/** Gives the value with strings coerced and defaults filled in, and reports what is wrong with it. */
type Check<In, Out = In> = (value: In, path: Path, report: Report) => Out;
export type InputCheck = Check<JsonObject>;

const BOOLEANS = new Map<string, boolean>([
  ...["true", "yes", "on", "1"].map((word) => [word, true] as const),
  ...["false", "no", "off", "0"].map((word) => [word, false] as const),
]);

const readNumber = (text: string): Json | undefined =>
  /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : undefined;

function readJson(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

interface FieldType {
  wanted: string;
  fits(value: unknown): boolean;
  read?(text: string): Json | undefined;
}

const TYPES: Record<NonNullable<FieldSource["type"]>, FieldType> = {
  str: { wanted: "a string", fits: (value) => typeof value === "string" },
  int: { wanted: "a whole number, such as 1200", fits: Number.isSafeInteger, read: readNumber },
  float: { wanted: "a number, such as 1200.5", fits: Number.isFinite, read: readNumber },
  bool: {
    wanted: "true or false",
    fits: (value) => typeof value === "boolean",
    read: (text) => BOOLEANS.get(text.toLowerCase()),
  },
  list: { wanted: "a list", fits: Array.isArray, read: readJson },
  dict: { wanted: "a dict", fits: isJsonObject, read: readJson },
};

function* breaches(field: FieldSource, pattern: RE2JS | undefined, value: Json): Generator<string> {
  const { min = -Infinity, max = Infinity, min_length = 0, max_length = Infinity, choices } = field;
  if (typeof value === "number" && value < min) yield `must be at least ${min}`;
  if (typeof value === "number" && value > max) yield `must be at most ${max}`;
  if ((typeof value === "string" || Array.isArray(value)) && (min_length > 0 || max_length < Infinity)) {
    const { length } = [...value];
    if (length < min_length) yield `must have a length of at least ${min_length}`;
    if (length > max_length) yield `must have a length of at most ${max_length}`;
  }
  if (typeof value === "string" && pattern?.matcher(value).find() === false) yield `must match ${field.pattern}`;
  if (choices?.some((choice) => isDeepStrictEqual(choice, value)) === false) {
    yield `must be one of ${JSON.stringify(choices)}`;
  }
}

/** What is left of the size that a schema's patterns may compile to. A short one, such as a{1000}, can be large. */
interface Room {
  instructions: number;
}

function compilePattern(source: string, room: Room): RE2JS | string {
  try {
    const pattern = room.instructions > 0 ? RE2JS.compile(source) : undefined;
    room.instructions -= pattern?.programSize() ?? 0;
    return pattern && room.instructions > 0 ? pattern : "the patterns are too large together; use fewer repeats";
  } catch (error) {
    return `${messageOf(error)} (RE2 syntax has no look-arounds or back-references)`;
  }
}

function compileField(field: FieldSource, at: Path, reportSchema: Report, room: Room): Check<Json> {
  const compiled = field.pattern === undefined ? undefined : compilePattern(field.pattern, room);
  if (typeof compiled === "string") reportSchema([...at, "pattern"], compiled);
  const pattern = typeof compiled === "string" ? undefined : compiled;
  const type = field.type && TYPES[field.type];
  const properties = field.properties && compileInput(field.properties, [...at, "properties"], reportSchema, room);
  const items = field.items && compileField(field.items, [...at, "items"], reportSchema, room);
  const check: Check<Json> = (given, path, report) => {
    const value = (typeof given === "string" ? type?.read?.(given.trim()) : undefined) ?? given;
    if (type && !type.fits(value)) {
      const shown = typeof given === "object" ? kindOf(given) : JSON.stringify(given).slice(0, 50);
      report(path, `must be ${type.wanted}, not ${shown}`);
      return given;
    }
    for (const breach of breaches(field, pattern, value)) report(path, breach);
    if (items && Array.isArray(value)) return value.map((item, index) => items(item, [...path, index], report));
    return properties && isJsonObject(value) ? properties(value, path, report) : value;
  };
  if (field.default != null) check(field.default, [...at, "default"], reportSchema);
  return check;
}

/** Keys that the schema does not name pass unchanged. */
export function compileInput(
  fields: Record<string, FieldSource>,
  at: Path,
  reportSchema: Report,
  room: Room = { instructions: 10_000 },
): InputCheck {
  const checks = Object.entries(fields).map(
    ([name, field]) => [name, field, compileField(field, [...at, name], reportSchema, room)] as const,
  );
  return (input, path, report) => {
    const checked: [string, Json][] = [];
    for (const [name, field, check] of checks) {
      const value = (Object.hasOwn(input, name) ? input[name] : undefined) ?? field.default;
      if (value != null) checked.push([name, check(value, [...path, name], report)]);
      else if (field.required) report([...path, name], "is required");
    }
    return { ...input, ...Object.fromEntries(checked) };
  };
}

const MAX_INPUT_PROBLEMS = 20;

/** A run's first state, and the first few reasons why `input` cannot be one. */
export function firstState(check: InputCheck, input: JsonObject = {}): { state: JsonObject; problems: string[] } {
  const problems: string[] = [];
  const state = check(input, ["input"], (path, message) => {
    if (problems.length < MAX_INPUT_PROBLEMS) problems.push(`${path.join(".")} ${message}`);
  });
  return { state, problems };
}
