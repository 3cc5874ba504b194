import { createRequire } from "node:module";
import { createContext, Script } from "node:vm";
import { type Json, type JsonObject, nestsDeeperThan } from "@taskherd/contract/json";
import { LIMITS } from "@taskherd/contract/limits";
import type { Ajv, ErrorObject, Options, ValidateFunction } from "ajv";
import { messageOf } from "../errors.ts";

// `require`, because these load on first use and the program's `next` cannot await.
const require = createRequire(import.meta.url);

const CACHED_SCHEMAS = 200;
const SHOWN_ERRORS = 10;
const TIME_LIMIT_MS = 2000;

type Draft = "7" | "2020-12";
const compiled = new Map<string, ValidateFunction>();
const metaCheckers: Partial<Record<Draft, Ajv>> = {};

/** Why `schema` cannot serve as an `output_schema`, or nothing if it can. */
export function schemaProblem(schema: JsonObject): string | undefined {
  try {
    validatorOf(schema);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export type Checked = { output: Json } | { problem: string };

/** Checks a value. Models often send an object as its JSON text, so a string that does not match is read as that. */
export function checkOutput(schema: JsonObject, given: Json | undefined): Checked {
  if (given === undefined) return { problem: "no output was given" };
  const checked = checkValue(schema, given);
  return "problem" in checked && typeof given === "string" ? checkText(schema, given) : checked;
}

/** Checks a final answer: JSON, bare or in a code fence, or else plain text for a schema that takes a string. */
export function checkText(schema: JsonObject, text: string): Checked {
  const parsed = readJson(text);
  const asJson = parsed === undefined ? undefined : checkValue(schema, parsed);
  if (asJson && "output" in asJson) return asJson;
  const asText = checkValue(schema, text.trim());
  if ("output" in asText) return asText;
  return asJson ?? { problem: `it is not valid JSON, and as plain text, ${asText.problem}` };
}

function readJson(text: string): Json | undefined {
  const [open, close] = [text.indexOf("```"), text.lastIndexOf("```")];
  const fenced = open < close ? [text.slice(open + 3, close).replace(/^json\w?/i, "")] : [];
  for (const candidate of [text, ...fenced]) {
    try {
      return JSON.parse(candidate.trim());
    } catch {}
  }
  return undefined;
}

function checkValue(schema: JsonObject, output: Json): Checked {
  if (nestsDeeperThan(output, LIMITS.jsonDepth)) return { problem: `it nests more than ${LIMITS.jsonDepth} deep` };
  try {
    const validate = validatorOf(schema);
    return withinTimeLimit(() => validate(output)) ? { output } : { problem: describe(validate.errors, "output") };
  } catch (error) {
    return { problem: `it could not be checked: ${messageOf(error)}` };
  }
}

function describe(errors: ErrorObject[] | null | undefined, root: string): string {
  const lines = (errors ?? []).slice(0, SHOWN_ERRORS).map(({ instancePath, message, params }) => {
    const hint = params.allowedValues ?? params.allowedValue ?? params.additionalProperty ?? params.unevaluatedProperty;
    return `${root}${instancePath} ${message}${hint === undefined ? "" : `: ${JSON.stringify(hint)}`}`;
  });
  return [...new Set(lines)].join("; ");
}

function validatorOf(schema: JsonObject): ValidateFunction {
  const text = JSON.stringify(schema);
  const validate = compiled.get(text) ?? compile(schema);
  compiled.delete(text);
  compiled.set(text, validate);
  if (compiled.size > CACHED_SCHEMAS) compiled.delete(compiled.keys().next().value as string);
  return validate;
}

function compile({ $schema, $async: _, ...schema }: JsonObject): ValidateFunction {
  const drafts = draftsOf($schema);
  const problems = drafts.map((draft) => metaProblem(draft, schema));
  const draft = drafts[problems.indexOf(undefined)];
  if (!draft) throw new Error(problems[0]);
  // An instance of its own, or one user's `$id` would be visible to the next. It has no way to load a remote `$ref`.
  const ajv = newAjv(draft, {
    meta: false,
    validateSchema: false,
    ownProperties: true,
    code: { regExp: linearRegExp },
  });
  (require("ajv-formats") as typeof import("ajv-formats")).default(ajv);
  return withinTimeLimit(() => {
    const validate = ajv.compile(schema);
    // A schema that refers to itself without end shows only when it runs.
    validate(null);
    return validate;
  });
}

function draftsOf(declared: Json | undefined): Draft[] {
  if (declared === undefined) return ["2020-12", "7"];
  if (/draft-0[67]/.test(String(declared))) return ["7"];
  if (/2020-12/.test(String(declared))) return ["2020-12"];
  throw new Error(`$schema ${JSON.stringify(declared)} is not supported: use draft 7 or 2020-12, or leave it out`);
}

function metaProblem(draft: Draft, schema: JsonObject): string | undefined {
  metaCheckers[draft] ??= newAjv(draft, {});
  const checker = metaCheckers[draft];
  return checker.validateSchema(schema) ? undefined : describe(checker.errors, "schema");
}

function newAjv(draft: Draft, options: Options): Ajv {
  const { default: Class } = require(draft === "7" ? "ajv" : "ajv/dist/2020.js") as { default: typeof Ajv };
  return new Class({ strict: false, logger: false, allErrors: true, ...options });
}

function linearRegExp(pattern: string): { test(text: string): boolean; toString(): string } {
  const { RE2JS } = require("re2js") as typeof import("re2js");
  try {
    const expression = RE2JS.compile(RE2JS.translateRegExp(pattern));
    // Ajv tells patterns apart by their string form.
    return { test: (text) => expression.matcher(text).find(), toString: () => pattern };
  } catch (error) {
    throw new Error(`pattern ${pattern} is not RE2, which has no look-around or back-references: ${messageOf(error)}`);
  }
}
linearRegExp.code = "linearRegExp";

let timed: { script: Script; context: { work?: () => unknown } } | undefined;

/** Nested `$ref`s can make a small schema take exponential time, which would freeze every task on the process. */
function withinTimeLimit<T>(work: () => T): T {
  timed ??= { script: new Script("work()"), context: createContext() };
  timed.context.work = work;
  return timed.script.runInContext(timed.context, { timeout: TIME_LIMIT_MS });
}
