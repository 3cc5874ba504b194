import { isStorable, storable } from "@taskherd/engine/storable";

/** Shorter values would mask ordinary words and numbers. */
const MIN_SECRET_LENGTH = 4;
/** Fields that tie the journal together. They are ours, and never hold a secret. */
const STRUCTURAL = new Set(["key", "name", "model", "code"]);

interface Masker {
  /** Whether the text holds a secret, or a character that cannot be stored. */
  changes(text: string): boolean;
  mask(text: string): string;
}

const maskers = new WeakMap<object, Masker>();

function maskerOf(secrets: Readonly<Record<string, string>>): Masker {
  const known = maskers.get(secrets);
  if (known) return known;
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  // A tool's text is often JSON, or holds a URL.
  const spellings = Object.entries(secrets)
    .filter(([, value]) => value.length >= MIN_SECRET_LENGTH)
    .flatMap(([name, value]) =>
      [...new Set([value, escaped(value), encodeURIComponent(value)])].map((text) => ({ name, text })),
    )
    .sort((a, b) => b.text.length - a.text.length);
  const masker: Masker = {
    changes: (whole) => !isStorable(whole) || spellings.some(({ text }) => whole.includes(text)),
    mask: (whole) => spellings.reduce((masked, { name, text }) => masked.replaceAll(text, `[secret ${name}]`), whole),
  };
  maskers.set(secrets, masker);
  return masker;
}

export const maskSecrets = (text: string, secrets: Readonly<Record<string, string>>): string =>
  maskerOf(secrets).mask(text);

function hasText(value: unknown, matches: (text: string) => boolean): boolean {
  if (typeof value === "string") return matches(value);
  if (typeof value !== "object" || value === null) return false;
  if (Array.isArray(value)) return value.some((item) => hasText(item, matches));
  for (const key in value) if (matches(key) || hasText(value[key as keyof object], matches)) return true;
  return false;
}

/** An entry of plain JSON data as it will read back: secrets masked, and with no character that Postgres refuses. */
export function seal<T extends { data: object }>(entry: T, secrets: Readonly<Record<string, string>>): T {
  const { changes, mask } = maskerOf(secrets);
  if (!hasText(entry.data, changes)) return entry;
  const masked = (value: unknown): unknown => {
    if (typeof value === "string") return mask(value);
    if (typeof value !== "object" || value === null) return value;
    return Array.isArray(value)
      ? value.map(masked)
      : Object.fromEntries(Object.entries(value).map(([key, each]) => [mask(key), masked(each)]));
  };
  const fields = Object.entries(storable(entry.data)).map(([field, value]) => [
    field,
    STRUCTURAL.has(field) ? value : masked(value),
  ]);
  return { ...entry, data: Object.fromEntries(fields) };
}
