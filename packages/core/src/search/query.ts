import { isUnspaced, wordsOf } from "./words.ts";

/** Words that follow each other. With `prefix`, the last need only begin that way. */
export type Phrase = { is: "phrase"; words: string[]; prefix: boolean };
export type Query = Phrase | { is: "all" | "any"; of: Query[] } | { is: "not"; of: Query };

/** How many of a query's plain words must match. */
export type Strictness = "all" | "any";

const TOKENS = /"[^"]*"\*?|[()"]|[^\s()"]+/g;
const OPERATOR = /^(AND|OR|NOT|[()"])$/;
const MAX_DEPTH = 16;

class Malformed extends Error {}

/** Reads `"a phrase"`, `prefix*`, AND, OR, NOT and brackets. Gives nothing for a text without words. */
export function parseQuery(text: string, strictness: Strictness): Query | undefined {
  const tokens = [...(text.replace(/[“”„]/g, '"').match(TOKENS) ?? [])];
  try {
    return new Parser(tokens, strictness).whole();
  } catch (error) {
    if (!(error instanceof Malformed)) throw error;
    const plain = tokens.filter((token) => !OPERATOR.test(token));
    const words = (plain.length > 0 ? plain : tokens).flatMap((token) => token.split(/[\s"]+/));
    return join(
      strictness,
      words.map((word) => termOf(word, strictness)),
    );
  }
}

class Parser {
  readonly #tokens: string[];
  readonly #strictness: Strictness;

  constructor(tokens: string[], strictness: Strictness) {
    this.#tokens = tokens.slice().reverse();
    this.#strictness = strictness;
  }

  whole(): Query | undefined {
    const query = this.#alternatives(0);
    if (this.#tokens.length > 0) throw new Malformed();
    return query;
  }

  #alternatives(depth: number): Query | undefined {
    return this.#list("OR", "any", () => this.#list("AND", "all", () => this.#neighbours(depth)));
  }

  #list(operator: string, is: Strictness, item: () => Query | undefined): Query | undefined {
    const items = [item()];
    while (this.#take(operator)) items.push(item());
    return join(is, items);
  }

  /** What NOT rules out stays out, even where any one of the other words is enough. */
  #neighbours(depth: number): Query | undefined {
    const items = [this.#operand(depth)];
    while (!/^(AND|OR|\))$/.test(this.#tokens.at(-1) ?? ")")) items.push(this.#operand(depth));
    const wanted = items.filter((item) => item?.is !== "not");
    return join("all", [join(this.#strictness, wanted), ...items.filter((item) => item?.is === "not")]);
  }

  #operand(depth: number): Query | undefined {
    if (depth > MAX_DEPTH) throw new Malformed();
    if (this.#take("NOT")) {
      const of = this.#operand(depth + 1);
      return of && { is: "not", of };
    }
    if (this.#take("(")) {
      const inner = this.#alternatives(depth + 1);
      if (!this.#take(")")) throw new Malformed();
      return inner;
    }
    const token = this.#tokens.pop();
    if (token === undefined || OPERATOR.test(token)) throw new Malformed();
    return termOf(token, this.#strictness);
  }

  #take(token: string): boolean {
    return this.#tokens.at(-1) === token && Boolean(this.#tokens.pop());
  }
}

function join(is: Strictness, items: (Query | undefined)[]): Query | undefined {
  const of = items.filter((item) => item !== undefined);
  return of.length > 1 ? { is, of } : of[0];
}

function termOf(token: string, strictness: Strictness): Query | undefined {
  const words = wordsOf(token);
  const [before = "", last] = [words.at(-2), words.at(-1)];
  if (last === undefined) return undefined;
  if (!isUnspaced(last)) return { is: "phrase", words, prefix: token.endsWith("*") };
  // In the text, more may follow the last character. If a pair ends with it, the pair says enough.
  const isPaired = isUnspaced(before) && [...before].length === 2;
  if (!isPaired) return { is: "phrase", words, prefix: true };
  words.pop();
  const isSentence = strictness === "any" && !token.startsWith('"');
  return isSentence ? anyOf(words) : { is: "phrase", words, prefix: false };
}

export const anyOf = (words: readonly string[]): Query | undefined =>
  join(
    "any",
    words.map((word) => ({ is: "phrase", words: [word], prefix: false })),
  );
