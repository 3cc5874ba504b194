import type { Stack } from "./stack.ts";

/** Every route of the OpenAPI document, as "GET /v1/tasks/{id}". */
export async function operationsOf(stack: Stack): Promise<string[]> {
  const { paths } = (await stack.request("GET", "/openapi.json")).body;
  return Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
}
