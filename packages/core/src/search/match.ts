import type { Phrase, Query } from "./query.ts";

// Words hold only letters and digits, so they need no escaping in a tsquery.

const lexemesOf = ({ words, prefix }: Phrase): string[] =>
  words.map((word, at) => `'${word}'${prefix && at === words.length - 1 ? ":*" : ""}`);

/** The tsquery for a vector with positions. */
export function exactly(query: Query): string {
  if (query.is === "phrase") return `(${lexemesOf(query).join(" <-> ")})`;
  if (query.is === "not") return `!(${exactly(query.of)})`;
  return `(${query.of.map(exactly).join(query.is === "all" ? " & " : " | ")})`;
}

/** A tsquery that the bare words of several texts meet if one of the texts matches. Nothing means that any may. */
export function loosely(query: Query): string | undefined {
  if (query.is === "phrase") return `(${lexemesOf(query).join(" & ")})`;
  if (query.is === "not") return undefined;
  const parts = query.of.map(loosely);
  if (query.is === "any") return parts.includes(undefined) ? undefined : `(${parts.join(" | ")})`;
  const known = parts.filter(Boolean);
  return known.length > 0 ? `(${known.join(" & ")})` : undefined;
}

/** The tsquery to rank by, under which every word that is asked for counts. */
export const ranking = (query: Query): string => wanted(query).join(" | ") || "'_'";

function wanted(query: Query): string[] {
  if (query.is === "phrase") return lexemesOf(query);
  return query.is === "not" ? [] : query.of.flatMap(wanted);
}

/** What `exactly` asks of Postgres, for texts whose positions are not stored. */
export function matches(query: Query, text: readonly string[]): boolean {
  if (query.is === "not") return !matches(query.of, text);
  if (query.is !== "phrase") return query.of[query.is === "all" ? "every" : "some"]((part) => matches(part, text));
  const { words, prefix } = query;
  const fits = (word: string, at: number, found = ""): boolean =>
    prefix && at === words.length - 1 ? found.startsWith(word) : found === word;
  return text.some((_, start) => words.every((word, at) => fits(word, at, text[start + at])));
}
