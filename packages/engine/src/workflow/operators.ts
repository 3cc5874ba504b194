import { isDeepStrictEqual } from "node:util";
import { isJsonObject, type Json } from "@taskherd/contract/json";
import { Budget, kindOf, WorkflowError } from "./values.ts";

type Operator = (left: Json, right: Json, budget: Budget) => Json;

function mismatch(symbol: string, left: Json, right: Json): never {
  throw new WorkflowError(`"${symbol}" cannot be used on ${kindOf(left)} and ${kindOf(right)}`);
}

function equal(left: Json, right: Json, budget: Budget): boolean {
  if (typeof left !== typeof right || left === null || right === null) return left === right;
  budget.read(left);
  return typeof left === "object" ? isDeepStrictEqual(left, budget.read(right)) : left === right;
}

function contains(member: Json, whole: Json, budget: Budget): boolean {
  if (Array.isArray(whole)) {
    budget.spend(whole.length * 8);
    return whole.some((item) => equal(item, member, budget));
  }
  if (isJsonObject(whole)) return Object.hasOwn(whole, budget.text(member));
  if (typeof whole !== "string" || typeof member !== "string") mismatch("in", member, whole);
  return budget.read(whole).includes(member);
}

const ordering = (symbol: string, holds: <T>(left: T, right: T) => boolean): [string, Operator] => [
  symbol,
  (left, right, budget) => {
    const comparable = typeof left === typeof right && (typeof left === "number" || typeof left === "string");
    return comparable ? holds(budget.read(left), right) : mismatch(symbol, left, right);
  },
];

const arithmetic = (symbol: string, compute: (left: number, right: number) => number): [string, Operator] => [
  symbol,
  (left, right) => {
    if (typeof left !== "number" || typeof right !== "number") mismatch(symbol, left, right);
    const result = compute(left, right);
    if (!Number.isFinite(result)) throw new WorkflowError(`"${symbol}" divides by zero or overflows`);
    return result;
  },
];

const concatenate: Operator = (left, right, budget) => budget.text(left) + budget.text(right);
const [, sum] = arithmetic("+", (left, right) => left + right);

const add: Operator = (left, right, budget) => {
  if (typeof left === "string" && typeof right === "string") return concatenate(left, right, budget);
  if (!Array.isArray(left) || !Array.isArray(right)) return sum(left, right, budget);
  budget.spend((left.length + right.length) * Budget.STEP);
  return [...left, ...right];
};

export const OPERATORS: ReadonlyMap<string, Operator> = new Map<string, Operator>([
  ["==", equal],
  ["!=", (left, right, budget) => !equal(left, right, budget)],
  ["in", contains],
  ["not in", (left, right, budget) => !contains(left, right, budget)],
  ordering("<", (left, right) => left < right),
  ordering("<=", (left, right) => left <= right),
  ordering(">", (left, right) => left > right),
  ordering(">=", (left, right) => left >= right),
  ["~", concatenate],
  ["+", add],
  arithmetic("-", (left, right) => left - right),
  arithmetic("*", (left, right) => left * right),
  arithmetic("/", (left, right) => left / right),
  arithmetic("//", (left, right) => Math.floor(left / right)),
  arithmetic("%", (left, right) => ((left % right) + right) % right),
]);

/** Only a dict's own keys and a list's positions can be reached, so no prototype can. */
export function memberOf(whole: Json, key: Json, path: string): Json {
  if (Array.isArray(whole)) return typeof key === "number" ? (whole.at(key) ?? null) : null;
  if (!isJsonObject(whole)) {
    throw new WorkflowError(`${path} is ${whole === null ? "missing" : kindOf(whole)}, so nothing can be read from it`);
  }
  if (typeof key !== "string" && typeof key !== "number") return null;
  return Object.hasOwn(whole, key) ? (whole[key] ?? null) : null;
}

export function sliceOf(whole: Json, start: Json, stop: Json, budget: Budget): Json {
  if (typeof whole !== "string" && !Array.isArray(whole)) throw new WorkflowError(`cannot slice ${kindOf(whole)}`);
  const [from, to] = [start ?? 0, stop ?? whole.length];
  if (typeof from !== "number" || typeof to !== "number") mismatch(":", from, to);
  budget.spend(whole.length * 8);
  return typeof whole === "string" ? [...whole].slice(from, to).join("") : whole.slice(from, to);
}
