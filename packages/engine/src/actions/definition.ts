/** What every builder asks of its definition. JavaScript modules have no compiler to do so. */
export function checkDefinition(builder: string, name: string, fields: { schema?: unknown; handler?: unknown }): void {
  if (typeof name !== "string" || !/^[\w.-]+$/.test(name)) {
    throw new Error(`${builder} "${name}": a name is letters, digits, '_', '.' and '-'`);
  }
  if (typeof (fields.schema as { safeParse?: unknown } | undefined)?.safeParse !== "function") {
    throw new Error(`${builder} "${name}" needs a zod schema, such as z.object({})`);
  }
  if (builder !== "context" && typeof fields.handler !== "function") {
    throw new Error(`${builder} "${name}" needs a handler function`);
  }
}
