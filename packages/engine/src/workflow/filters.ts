import { hash } from "node:crypto";
import { isJsonObject, type Json } from "@taskherd/contract/json";
import { Budget, isTrue, kindOf, WorkflowError } from "./values.ts";

export interface Filter {
  parameters: string[];
  apply(value: Json, args: (Json | undefined)[], budget: Budget): Json;
}

function mismatch(filter: string, wanted: string, value: Json): never {
  throw new WorkflowError(`${filter} needs ${wanted}, not ${kindOf(value)}`);
}

/** What a loop walks over: a list's items, a dict's keys or a string's characters. */
export function membersOf(value: Json, user: string, budget: Budget): Json[] {
  if (Array.isArray(value)) return value;
  if (isJsonObject(value)) {
    const keys = Object.keys(value);
    budget.spend(keys.length * Budget.STEP);
    return keys;
  }
  if (typeof value !== "string") mismatch(user, "a list, a dict or a string", value);
  budget.spend(value.length * 8);
  return [...value];
}

function fromJson(value: Json, budget: Budget): Json {
  if (typeof value !== "string") mismatch("fromjson", "a string", value);
  budget.spend(value.length * 4);
  try {
    return JSON.parse(value);
  } catch {
    throw new WorkflowError("fromjson was given text that is not JSON");
  }
}

const truncate: Filter["apply"] = (value, [length = 255, killwords = false, end = "..."], budget) => {
  if (typeof length !== "number" || length < 0) mismatch("truncate", "a length of 0 or more", length);
  const text = budget.text(value);
  const characters = membersOf(text.slice(0, 2 * length + 1), "truncate", budget);
  if (characters.length <= length) return text;
  const mark = budget.text(end);
  if (mark.length > length) return characters.slice(0, length).join("");
  const kept = characters.slice(0, length - mark.length).join("");
  const lastSpace = isTrue(killwords) ? -1 : kept.lastIndexOf(" ");
  return (lastSpace > 0 ? kept.slice(0, lastSpace) : kept) + mark;
};

const join: Filter["apply"] = (value, [separator = ""], budget) => {
  const members = membersOf(value, "join", budget);
  const between = budget.text(separator);
  budget.spend(members.length * (between.length + Budget.STEP));
  return members.map((member) => budget.text(member)).join(between);
};

const plain = (apply: (value: Json, budget: Budget) => Json): Filter => ({
  parameters: [],
  apply: (value, _args, budget) => apply(value, budget),
});
const toJson = plain((value, budget) => JSON.stringify(budget.read(value)));

export const FILTERS: ReadonlyMap<string, Filter> = new Map<string, Filter>([
  ["tojson", toJson],
  ["json", toJson],
  ["fromjson", plain(fromJson)],
  ["upper", plain((value, budget) => budget.text(value).toUpperCase())],
  ["lower", plain((value, budget) => budget.text(value).toLowerCase())],
  ["trim", plain((value, budget) => budget.text(value).trim())],
  ["length", plain((value, budget) => (value === null ? 0 : membersOf(value, "length", budget).length))],
  ["first", plain((value, budget) => membersOf(value, "first", budget)[0] ?? null)],
  ["last", plain((value, budget) => membersOf(value, "last", budget).at(-1) ?? null)],
  ["sha256", plain((value, budget) => hash("sha256", budget.text(value), "hex"))],
  ["truncate", { parameters: ["length", "killwords", "end"], apply: truncate }],
  ["join", { parameters: ["d"], apply: join }],
  [
    "default",
    {
      parameters: ["default_value", "boolean"],
      apply: (value, [fallback = "", ifFalse = false]) =>
        value === null || (isTrue(ifFalse) && !isTrue(value)) ? fallback : value,
    },
  ],
]);

export const TESTS: ReadonlyMap<string, (value: Json) => boolean> = new Map<string, (value: Json) => boolean>([
  ["defined", (value) => value !== null],
  ["undefined", (value) => value === null],
  ["none", (value) => value === null],
  ["string", (value) => typeof value === "string"],
  ["number", (value) => typeof value === "number"],
  ["mapping", isJsonObject],
]);
