import { parse, tokenize } from "@huggingface/jinja";
import { messageOf } from "../errors.ts";
import { WorkflowError } from "./values.ts";

export interface Name {
  type: "Identifier";
  value: string;
}
export interface Call {
  type: "CallExpression";
  callee: Syntax;
  args: Syntax[];
}

/** The parts of the parser's tree that are looked at. It exports no types for them. */
export type Syntax =
  | Name
  | Call
  | { type: "StringLiteral" | "IntegerLiteral" | "FloatLiteral"; value: string | number }
  | { type: "ArrayLiteral" | "TupleLiteral"; value: Syntax[] }
  | { type: "ObjectLiteral"; value: Map<Syntax, Syntax> }
  | { type: "MemberExpression"; object: Syntax; property: Syntax; computed: boolean }
  | { type: "SliceExpression"; start?: Syntax; stop?: Syntax; step?: Syntax }
  | { type: "BinaryExpression"; operator: { value: string }; left: Syntax; right: Syntax }
  | { type: "UnaryExpression"; operator: { value: string }; argument: Syntax }
  | { type: "FilterExpression"; operand: Syntax; filter: Syntax }
  | { type: "KeywordArgumentExpression"; key: Name; value: Syntax }
  | { type: "TestExpression"; operand: Syntax; negate: boolean; test: Name }
  | { type: "Ternary"; condition: Syntax; trueExpr: Syntax; falseExpr: Syntax }
  | { type: "SelectExpression"; lhs: Syntax; test: Syntax }
  | { type: "If"; test: Syntax; body: Syntax[]; alternate: Syntax[] }
  | { type: "For"; loopvar: Syntax; iterable: Syntax; body: Syntax[]; defaultBlock: Syntax[] }
  | { type: "Comment" };

export const TOO_DEEP = "the template nests too deeply";

// The lexer takes only ASCII letters for names, so other letters pass through it spelled in ASCII.
const spell = (text: string): string =>
  text.replace(/Z|(?!\p{ASCII})[\p{L}\p{M}]/gu, (letter) => `Z${letter.codePointAt(0)}Z`);
const unspell = (text: string): string => text.replace(/Z(\d{2,6})Z/g, (_, code) => String.fromCodePoint(Number(code)));

function explain(error: unknown): string {
  if (error instanceof RangeError) return TOO_DEEP;
  // The parser reads past its last token when a tag or a block is left open.
  if (error instanceof TypeError || messageOf(error) === "Unexpected end of input") {
    return "the template ends too early: close every quote, bracket, {{ }}, {% if %} and {% for %}";
  }
  const message = unspell(messageOf(error)).replace(/^Parser Error: |(, got \$.*|\. \w+ !== \w+\.)$/g, "");
  const hint = /character: [&!]/.test(message) ? ' (write "and", "or" and "not")' : "";
  return `bad expression: ${message}${hint}`;
}

/** `lone` says that the text is exactly one `{{ expression }}`. */
export function parseTemplate(text: string): { body: Syntax[]; lone: boolean } {
  try {
    // The lexer drops one final line break.
    const tokens = tokenize(`${spell(text)}\n`);
    for (const token of tokens) token.value = unspell(token.value);
    const body = parse(tokens).body as Syntax[];
    return { body, lone: body.length === 1 && tokens[0]?.type === "OpenExpression" };
  } catch (error) {
    throw new WorkflowError(explain(error));
  }
}
