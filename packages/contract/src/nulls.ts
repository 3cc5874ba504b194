import { z } from "zod";
import { isJsonObject } from "./json.ts";

const verdicts = new WeakMap<z.core.$ZodType, boolean>();

function nullMeansAbsent(field: z.core.$ZodType): boolean {
  const verdict = verdicts.get(field) ?? (z.safeParse(field, undefined).success && !z.safeParse(field, null).success);
  verdicts.set(field, verdict);
  return verdict;
}

/**
 * Leaves out each optional field that is null, unless null has a meaning of its own there. It does not look into the
 * caller's own JSON, nor into what is preprocessed.
 */
export function withoutNulls(schema: z.core.$ZodType, value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (schema instanceof z.ZodArray)
    return Array.isArray(value) ? value.map((item) => withoutNulls(schema.element, item)) : value;
  if ("innerType" in schema._zod.def) return withoutNulls(schema._zod.def.innerType as z.core.$ZodType, value);
  if (!(schema instanceof z.ZodObject) || !isJsonObject(value)) return value;
  const kept = Object.entries(value).flatMap(([name, member]) => {
    if (!Object.hasOwn(schema.shape, name)) return [[name, member]];
    const field = schema.shape[name];
    return member === null && nullMeansAbsent(field) ? [] : [[name, withoutNulls(field, member)]];
  });
  return Object.fromEntries(kept);
}
