import { didYouMean } from "@taskherd/contract/problems";

const OUTPUT = [
  "writesMemory",
  "name",
  "description",
  "schema",
  "handler",
  "enabled",
  "idempotent",
  "approval",
  "timeoutMs",
  "retry",
];
const FIELDS = {
  action: [...OUTPUT, "summary", "parameters", "returns", "format", "offeredIn", "builtin"],
  context: [
    "type",
    "schema",
    "key",
    "create",
    "instructions",
    "actions",
    "outputs",
    "model",
    "maxSteps",
    "description",
  ],
  input: ["name", "schema", "handler", "description"],
  output: OUTPUT,
};

/** What every builder asks of its definition. Modules are loaded without a type check, and a typo could drop a guard. */
export function checkDefinition(
  builder: keyof typeof FIELDS,
  name: string,
  fields: { schema?: unknown; handler?: unknown },
): void {
  const known = FIELDS[builder];
  const stray = Object.keys(fields).find((field) => field !== "kind" && !known.includes(field));
  if (stray) throw new Error(`${builder} "${name}" takes no field "${stray}".${didYouMean(stray, known)}`);
  if (typeof name !== "string" || !/^[\w.-]+$/.test(name)) {
    throw new Error(`${builder} "${name}": a name is letters, digits, '_', '.' and '-'`);
  }
  if (typeof (fields.schema as { safeParse?: unknown } | undefined)?.safeParse !== "function") {
    throw new Error(`${builder} "${name}" needs a zod schema, such as z.object({})`);
  }
  if (!("_zod" in (fields.schema as object))) {
    throw new Error(`${builder} "${name}" has a schema from zod 3. Use zod 4, or import { z } from "zod/v4"`);
  }
  if (builder !== "context" && typeof fields.handler !== "function") {
    throw new Error(`${builder} "${name}" needs a handler function`);
  }
}
