import type { ReactNode } from "react";
import { pretty } from "./format.ts";

/** What the controls of a form hold, by field name. */
export type Texts = Record<string, string>;
type Tree = Record<string, unknown>;

export interface Field {
  /** A dotted path into the form's value. */
  name: string;
  label: string;
  type?: "text" | "password" | "number" | "prose" | "code" | "json" | "list" | "lines" | "time" | "switch";
  /** Makes it a choice of values, or of values with labels. */
  options?: readonly string[] | Texts;
  suggestions?: readonly string[];
  placeholder?: string;
  hint?: ReactNode;
  badge?: ReactNode;
  required?: boolean;
  /** The least height of a text area. */
  rows?: number;
  /** Shares its row with the next field. */
  half?: boolean;
  /** Folded under "More options". */
  advanced?: boolean;
  when?(texts: Texts): boolean;
}

export const numberField = (name: string, label: string, more?: Partial<Field>): Field => ({
  name,
  label,
  type: "number",
  half: true,
  ...more,
});

export const isTree = (value: unknown): value is Tree =>
  typeof value === "object" && value !== null && !Array.isArray(value);
const valueAt = (tree: unknown, name: string): unknown =>
  name.split(".").reduce((node, key) => (isTree(node) ? node[key] : undefined), tree);

/** A copy with the value at `path`. Undefined removes it, and any branch that this leaves empty. */
function withValue(tree: unknown, [key = "", ...rest]: string[], value: unknown): Tree | undefined {
  const { [key]: old, ...others } = isTree(tree) ? tree : {};
  const next = rest.length > 0 ? withValue(old, rest, value) : value;
  if (next !== undefined) return { ...others, [key]: next };
  return Object.keys(others).length > 0 ? others : undefined;
}

/** A time as a datetime-local input holds it. */
export function localTime(time: string): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return "";
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

function toText({ type }: Field, value: unknown): string {
  if (value === undefined || value === null) return type === "switch" ? "false" : "";
  if (type === "json") return pretty(value);
  if (type === "time") return localTime(String(value));
  return Array.isArray(value) ? value.join(type === "lines" ? "\n" : ", ") : String(value);
}

function fromText({ type, label }: Field, text: string): unknown {
  const split = (by: RegExp): string[] =>
    text
      .split(by)
      .map((item) => item.trim())
      .filter(Boolean);
  if (text.trim() === "") return undefined;
  if (type === "switch") return text === "true";
  if (type === "number") return Number(text);
  if (type === "time") return new Date(text).toISOString();
  if (type === "list") return split(/[,\s]/);
  if (type === "lines") return split(/\n/);
  if (type === "prose" || type === "code") return text;
  if (type !== "json") return text.trim();
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`${label} is not valid JSON: ${(error as Error).message}`);
  }
}

export const textsOf = (fields: Field[], value: unknown): Texts =>
  Object.fromEntries(fields.map((field) => [field.name, toText(field, valueAt(value, field.name))]));

export const isShown = (field: Field, texts: Texts): boolean => field.when?.(texts) ?? true;

export interface Filled<T> {
  /** The first value with the edits made. Emptied and hidden fields are left out. */
  whole: T;
  /** Only the edits, with null for an emptied field. */
  changes: T;
}

export function fill<T>(fields: Field[], initial: unknown, edits: Texts): Filled<T> {
  const before = textsOf(fields, initial);
  const texts = { ...before, ...edits };
  let whole = initial;
  let changes: unknown;
  for (const field of fields) {
    const path = field.name.split(".");
    const text = texts[field.name] ?? "";
    if (!isShown(field, texts)) whole = withValue(whole, path, undefined);
    else if (text !== before[field.name]) {
      const value = fromText(field, text);
      whole = withValue(whole, path, value);
      changes = withValue(changes, path, value ?? null);
    }
  }
  return { whole: (whole ?? {}) as T, changes: (changes ?? {}) as T };
}
