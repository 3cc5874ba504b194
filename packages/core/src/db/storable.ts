// JSON.stringify escapes exactly the characters that Postgres refuses: NUL and unpaired surrogates.
const UNSTORABLE = /\\(?:\\|u0000|ud[89a-f][0-9a-f]{2})/g;

/** JSON text that Postgres accepts, with U+FFFD for what it cannot hold. */
export function toJson(value: unknown): string {
  const text = JSON.stringify(value);
  return text.includes("\\u") ? text.replace(UNSTORABLE, (match) => (match === "\\\\" ? match : "\uFFFD")) : text;
}

/** The value as it will read back from the database. */
export const storable = <T>(value: T): T => JSON.parse(toJson(value));
