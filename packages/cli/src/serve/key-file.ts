import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { link, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

/** The key in that file, made on first use. Of several processes that make it at once, all get the same. */
export async function keyFrom(path: string, prefix = ""): Promise<string> {
  if (!existsSync(path)) {
    const draft = `${path}.${randomBytes(6).toString("hex")}`;
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(draft, `${prefix}${randomBytes(32).toString("hex")}\n`, { mode: 0o600, flush: true });
    await link(draft, path).catch((error) => (error.code === "EEXIST" ? undefined : Promise.reject(error)));
    await rm(draft);
  }
  return (await readFile(path, "utf8")).trim();
}
