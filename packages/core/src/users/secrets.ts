import type { Core } from "../core.ts";

/** The user's named secrets, in clear. */
export async function secretsOf(_core: Core, _userId: string): Promise<Readonly<Record<string, string>>> {
  return {};
}
