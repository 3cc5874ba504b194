// JSON.stringify escapes exactly what Postgres refuses: NUL, and unpaired surrogates, which providers refuse too.
const UNSTORABLE = /\\(?:\\|u0000|ud[89a-f][0-9a-f]{2})/g;
const UNSTORABLE_CHARACTER = /[\0\p{Surrogate}]/u;

/** JSON text with U+FFFD for those characters. */
export function toJson(value: unknown): string {
  const text = JSON.stringify(value);
  return text.includes("\\u") ? text.replace(UNSTORABLE, (match) => (match === "\\\\" ? match : "\uFFFD")) : text;
}

export const isStorable = (text: string): boolean => !UNSTORABLE_CHARACTER.test(text);

/** The value as it will read back from the database. */
export const storable = <T>(value: T): T => JSON.parse(toJson(value));
