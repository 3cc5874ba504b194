import type { JsonObject } from "@taskherd/contract/json";
import { z } from "zod";

const derived = new WeakMap<z.ZodType, JsonObject>();

/** The JSON Schema of what a caller must send, so a field with a default is optional. */
export function parametersOf(schema: z.ZodType): JsonObject {
  const known = derived.get(schema);
  if (known) return known;
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    // Zod gives every integer these bounds, which cost tokens and tell a model nothing.
    override({ jsonSchema }) {
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  derived.set(schema, parameters as JsonObject);
  return parameters as JsonObject;
}
