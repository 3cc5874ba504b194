import { isJsonObject, type Json } from "@taskherd/contract/json";
import { LIMITS } from "@taskherd/contract/limits";
import { compile, compileText, type Evaluate, type Place, type Scope } from "./expression.ts";
import { parseTemplate } from "./syntax.ts";
import { Budget, sealed, WorkflowError } from "./values.ts";

export type Path = readonly PropertyKey[];
export type Report = (path: Path, message: string) => void;

export interface Template {
  /** Only the workflow's own text was compiled, so a rendered value is never rendered again. */
  render(scope: Scope): Json;
  /** The names that it reads. */
  used: ReadonlySet<string>;
}

function compileString(text: string, place: Place): Evaluate {
  if (!/{[{%]/.test(text)) return () => text;
  const { body, lone } = parseTemplate(text);
  return lone && body[0] ? compile(body[0], place) : compileText(body, place);
}

function compileBare(text: string, place: Place): Evaluate {
  const trimmed = text.trim();
  const { body, lone } = parseTemplate(trimmed.startsWith("{{") ? trimmed : `{{ ${trimmed} }}`);
  if (!lone || !body[0]) throw new WorkflowError("expected one expression, such as state.count > 3");
  return compile(body[0], place);
}

const compiler =
  (compileLeaf: typeof compileString) =>
  (source: Json, names: readonly string[], path: Path, report: Report): Template => {
    const place: Place = { names, used: new Set(), depth: 0 };
    const walk = (value: Json, at: Path): Evaluate => {
      if (Array.isArray(value)) {
        const items = value.map((item, index) => walk(item, [...at, index]));
        return (scope, budget) => items.map((item) => item(scope, budget));
      }
      if (isJsonObject(value)) {
        const members = Object.entries(value).map(([key, member]) => [key, walk(member, [...at, key])] as const);
        return (scope, budget) => Object.fromEntries(members.map(([key, member]) => [key, member(scope, budget)]));
      }
      try {
        if (typeof value === "string") return compileLeaf(value, place);
      } catch (error) {
        if (!(error instanceof WorkflowError)) throw error;
        report(at, error.message);
      }
      return () => value;
    };
    const evaluate = walk(source, path);
    return {
      render: (scope) => sealed(evaluate(scope, new Budget()), LIMITS.bodyBytes, "the rendered value"),
      used: place.used,
    };
  };

/** A value whose strings, at any depth, may hold `{{ }}` and `{% %}`. */
export const compileTemplate = compiler(compileString);

/** One expression, with or without `{{ }}` around it. */
export const compileExpression = compiler(compileBare);
