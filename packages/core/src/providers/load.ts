import type { Provider } from "@taskherd/contract/providers";
import type { Core } from "../core.ts";

/** With keys in clear. Those of the environment come first, and then the saved ones, oldest first. */
export async function loadProviders(core: Core, ofEnvironment = core.options.providers): Promise<Provider[]> {
  const rows = await core.db.selectFrom("providers").selectAll().orderBy("created_at").orderBy("id").execute();
  const providers = new Map(ofEnvironment.map((provider) => [provider.id, provider]));
  for (const { handle: id, amends, fields, api_key } of rows) {
    const base = amends ? providers.get(id) : {};
    if (!base) continue;
    const merged = { ...base, ...fields, id, ...(api_key && { api_key: core.cipher.open(api_key) }) };
    providers.set(id, Object.fromEntries(Object.entries(merged).filter(([, value]) => value !== null)) as Provider);
  }
  return [...providers.values()];
}
