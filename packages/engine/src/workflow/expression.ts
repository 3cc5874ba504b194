import { isJsonObject, type Json } from "@taskherd/contract/json";
import { LIMITS } from "@taskherd/contract/limits";
import { didYouMean } from "@taskherd/contract/problems";
import { FILTERS, membersOf, TESTS } from "./filters.ts";
import { memberOf, OPERATORS, sliceOf } from "./operators.ts";
import { type Syntax, TOO_DEEP } from "./syntax.ts";
import { Budget, isTrue, kindOf, WorkflowError } from "./values.ts";

export type Scope = ReadonlyMap<string, Json>;
export type Evaluate = (scope: Scope, budget: Budget) => Json;
type Of<T extends Syntax["type"]> = Extract<Syntax, { type: T }>;

/** Where an expression stands: the names that it may use, and those that it turns out to. */
export interface Place {
  names: readonly string[];
  used: Set<string>;
  depth: number;
}

const CONSTANTS = new Map<string, Json>([
  ["true", true],
  ["false", false],
  ["none", null],
  ["null", null],
]);
const NO_CALLS = "a template cannot call functions or methods; use a filter, or move the logic into an action";

function refuse(message: string): never {
  throw new WorkflowError(message);
}

function lookUp<T>(table: ReadonlyMap<string, T>, name: string, what: string): T {
  return table.get(name) ?? refuse(`unknown ${what} "${name}". There are: ${[...table.keys()].join(", ")}`);
}

/** Turns the allowed kinds of syntax into closures, and refuses all others before anything runs. */
export function compile(syntax: Syntax, outer: Place): Evaluate {
  if (outer.depth > LIMITS.jsonDepth) refuse(TOO_DEEP);
  const evaluate = build(syntax, { ...outer, depth: outer.depth + 1 });
  return (scope, budget) => {
    budget.spend(Budget.STEP);
    return evaluate(scope, budget);
  };
}

export function compileText(body: Syntax[], place: Place): (scope: Scope, budget: Budget) => string {
  const parts = body.map((part) => compile(part, place));
  return (scope, budget) => parts.map((part) => budget.text(part(scope, budget))).join("");
}

function build(syntax: Syntax, place: Place): Evaluate {
  const inner = (part: Syntax): Evaluate => compile(part, place);
  switch (syntax.type) {
    case "Comment":
      return () => "";
    case "StringLiteral":
    case "IntegerLiteral":
    case "FloatLiteral":
      if (typeof syntax.value === "number" && !Number.isFinite(syntax.value)) refuse("a number is too large");
      return () => syntax.value;
    case "Identifier":
      return variable(syntax.value, place);
    case "ArrayLiteral":
    case "TupleLiteral": {
      const items = syntax.value.map(inner);
      return (scope, budget) => items.map((item) => item(scope, budget));
    }
    case "ObjectLiteral": {
      const pairs = [...syntax.value].map(([key, value]) => [inner(key), inner(value)] as const);
      return (scope, budget) =>
        Object.fromEntries(pairs.map(([key, value]) => [budget.text(key(scope, budget)), value(scope, budget)]));
    }
    case "MemberExpression":
      return member(syntax, place);
    case "BinaryExpression":
      return binary(syntax.operator.value, inner(syntax.left), inner(syntax.right));
    case "UnaryExpression": {
      const argument = inner(syntax.argument);
      if (syntax.operator.value !== "not") return binary(syntax.operator.value, () => 0, argument);
      return (scope, budget) => !isTrue(argument(scope, budget));
    }
    case "FilterExpression":
      return filter(syntax, place);
    case "TestExpression": {
      const [operand, test] = [inner(syntax.operand), lookUp(TESTS, syntax.test.value.toLowerCase(), "test")];
      return (scope, budget) => test(operand(scope, budget)) !== syntax.negate;
    }
    case "Ternary":
      return choice(inner(syntax.condition), inner(syntax.trueExpr), inner(syntax.falseExpr));
    case "SelectExpression":
      return choice(inner(syntax.test), inner(syntax.lhs), () => null);
    case "If":
      return choice(inner(syntax.test), compileText(syntax.body, place), compileText(syntax.alternate, place));
    case "For":
      return loop(syntax, place);
    case "CallExpression":
      return refuse(NO_CALLS);
    default:
      return refuse("a template holds only expressions, {% if %} and {% for %}");
  }
}

const choice =
  (test: Evaluate, yes: Evaluate, no: Evaluate): Evaluate =>
  (scope, budget) =>
    (isTrue(test(scope, budget)) ? yes : no)(scope, budget);

function variable(name: string, place: Place): Evaluate {
  if (place.names.includes(name)) {
    place.used.add(name);
    return (scope) => scope.get(name) ?? null;
  }
  const constant = CONSTANTS.get(name.toLowerCase());
  if (constant !== undefined) return () => constant;
  if (name === "secrets") refuse('secrets can be used only in "with", and not for a model or an agent');
  return refuse(`unknown name "${name}".${didYouMean(name, place.names) || ` Did you mean "state.${name}"?`}`);
}

function pathOf(syntax: Syntax): string {
  if (syntax.type === "Identifier" || syntax.type === "IntegerLiteral") return String(syntax.value);
  if (syntax.type === "StringLiteral") return JSON.stringify(syntax.value);
  if (syntax.type !== "MemberExpression") return "(…)";
  const [whole, key] = [pathOf(syntax.object), pathOf(syntax.property)];
  return syntax.computed ? `${whole}[${key}]` : `${whole}.${key}`;
}

function member({ object, property, computed }: Of<"MemberExpression">, place: Place): Evaluate {
  const whole = compile(object, place);
  if (property.type === "SliceExpression") {
    if (property.step) refuse("a slice takes no step");
    const bound = (part?: Syntax): Evaluate => (part ? compile(part, place) : () => null);
    const [start, stop] = [bound(property.start), bound(property.stop)];
    return (scope, budget) => sliceOf(whole(scope, budget), start(scope, budget), stop(scope, budget), budget);
  }
  const key: Evaluate = !computed && property.type === "Identifier" ? () => property.value : compile(property, place);
  const path = pathOf(object);
  return (scope, budget) => memberOf(whole(scope, budget), key(scope, budget), path);
}

function binary(symbol: string, left: Evaluate, right: Evaluate): Evaluate {
  if (symbol === "and" || symbol === "or") {
    return (scope, budget) => {
      const first = left(scope, budget);
      return isTrue(first) === (symbol === "or") ? first : right(scope, budget);
    };
  }
  const operate = lookUp(OPERATORS, symbol, "operator");
  return (scope, budget) => operate(left(scope, budget), right(scope, budget), budget);
}

function filter(syntax: Of<"FilterExpression">, place: Place): Evaluate {
  const { callee, args } =
    syntax.filter.type === "CallExpression" ? syntax.filter : { callee: syntax.filter, args: [] };
  if (callee.type !== "Identifier") refuse("to read from a filter's result, put it in brackets: (x | first).name");
  const { parameters, apply } = lookUp(FILTERS, callee.value, "filter");
  const given = new Map<string, Evaluate>();
  for (const [position, arg] of args.entries()) {
    const named = arg.type === "KeywordArgumentExpression";
    const name = named ? arg.key.value : parameters[position];
    if (!name || !parameters.includes(name)) refuse(`${callee.value} takes ${parameters.join(", ") || "no arguments"}`);
    given.set(name, compile(named ? arg.value : arg, place));
  }
  const operand = compile(syntax.operand, place);
  return (scope, budget) => {
    const values = parameters.map((name) => given.get(name)?.(scope, budget));
    return apply(operand(scope, budget), values, budget);
  };
}

function loop({ loopvar, iterable, body, defaultBlock }: Of<"For">, place: Place): Evaluate {
  const names = (loopvar.type === "TupleLiteral" ? loopvar.value : [loopvar]).map((name) =>
    name.type === "Identifier" ? name.value : refuse("a loop's variables must be plain names"),
  );
  const inside = { ...place, names: [...place.names, ...names, "loop"] };
  const source = compile(iterable.type === "SelectExpression" ? iterable.lhs : iterable, place);
  const keep = iterable.type === "SelectExpression" ? compile(iterable.test, inside) : undefined;
  const [each, otherwise] = [compileText(body, inside), compileText(defaultBlock, place)];
  return (outer, budget) => {
    budget.spend(outer.size * Budget.STEP);
    const scope = new Map(outer);
    const bind = (item: Json): Scope => {
      budget.spend(names.length * Budget.STEP);
      const parts = names.length === 1 ? [item] : item;
      if (!Array.isArray(parts)) refuse(`cannot unpack ${kindOf(item)} into ${names.join(", ")}`);
      for (const [position, name] of names.entries()) scope.set(name, parts[position] ?? null);
      return scope;
    };
    const whole = source(outer, budget) ?? [];
    const all = names.length > 1 && isJsonObject(whole) ? Object.entries(whole) : membersOf(whole, "for", budget);
    const items = keep ? all.filter((item) => isTrue(keep(bind(item), budget))) : all;
    const { length } = items;
    const texts = items.map((item, index0) => {
      scope.set("loop", { index: index0 + 1, index0, first: index0 === 0, last: index0 === length - 1, length });
      return each(bind(item), budget);
    });
    return length > 0 ? texts.join("") : otherwise(outer, budget);
  };
}
