import { existsSync, readFileSync } from "node:fs";
import { parseEnv } from "node:util";

/** Variables that are already set win. */
export function loadDotenv(path = ".env"): void {
  if (!existsSync(path)) return;
  const text = new TextDecoder().decode(readFileSync(path));
  for (const [name, value] of Object.entries(parseEnv(text))) process.env[name] ??= value;
}
