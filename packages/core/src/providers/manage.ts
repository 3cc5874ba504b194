import type { Provider, ProviderInput, ProviderPatch, ProviderView } from "@taskherd/contract/providers";
import { toJson } from "@taskherd/engine/storable";
import { sql } from "kysely";
import type { Core, Tx } from "../core.ts";
import { type Created, createOnce } from "../db/idempotency.ts";
import { newId } from "../db/sql.ts";
import { conflict, notFound } from "../errors.ts";
import { changeConfig } from "../settings/config.ts";
import { loadProviders } from "./load.ts";
import { forgetDelays } from "./pauses.ts";
import { environmentModels } from "./workers.ts";

export async function listProviders(core: Core): Promise<ProviderView[]> {
  const saved = await core.db.selectFrom("providers").select("handle").where("amends", "=", false).execute();
  const isSaved = ({ id }: Provider): boolean => saved.some(({ handle }) => handle === id);
  const providers = await loadProviders(core, (await environmentModels(core)).providers);
  return providers.map((provider) => viewOf(provider, isSaved(provider) ? "saved" : "environment"));
}

export const getProvider = async (core: Core, id: string): Promise<ProviderView> =>
  providerWithId(await listProviders(core), id);

export function providerWithId<P extends { id: string }>(providers: readonly P[], id: string): P {
  const found = providers.find((provider) => provider.id === id);
  if (!found) throw notFound(`There is no provider "${id}".`);
  return found;
}

export async function createProvider(
  tx: Tx,
  { id: handle, api_key, ...fields }: ProviderInput,
  idempotency: Parameters<typeof createOnce>[2],
): Promise<Created<ProviderView>> {
  await changeConfig(tx);
  const read = (): Promise<ProviderView> => getProvider(tx, handle);
  async function create(id: string): Promise<ProviderView> {
    const taken = (await loadProviders(tx)).find((other) => other.id.toLowerCase() === handle.toLowerCase());
    if (taken) throw conflict(`id: "${taken.id}" exists. Change it with PATCH /v1/providers/${taken.id}.`);
    // Changes to a provider that has since left the environment.
    await tx.db.deleteFrom("providers").where(sql`lower(handle)`, "=", handle.toLowerCase()).execute();
    const row = { id, handle, amends: false, fields: toJson(fields), api_key: api_key && tx.cipher.seal(api_key) };
    await tx.db.insertInto("providers").values(row).execute();
    return read();
  }
  return createOnce(tx, "providers", idempotency, { create, read });
}

/** Changes to a provider of the environment are saved on top of it. */
export async function updateProvider(tx: Tx, id: string, { api_key, ...fields }: ProviderPatch): Promise<ProviderView> {
  await changeConfig(tx);
  await getProvider(tx, id);
  await tx.db
    .insertInto("providers")
    .values({ id: newId(), handle: id, amends: true, fields: "{}" })
    .onConflict((clash) => clash.doNothing())
    .execute();
  await tx.db
    .updateTable("providers")
    .set({ fields: sql`fields || ${toJson(fields)}::jsonb`, api_key: api_key && tx.cipher.seal(api_key) })
    .where("handle", "=", id)
    .execute();
  await forgetDelays(tx, id);
  return getProvider(tx, id);
}

export async function deleteProvider(tx: Tx, id: string): Promise<void> {
  await changeConfig(tx);
  await getProvider(tx, id);
  const deleted = await tx.db.deleteFrom("providers").where("handle", "=", id).returning("id").execute();
  if (deleted.length === 0) {
    throw conflict(`"${id}" comes from the environment. Unset its variables, or PATCH it with {"enabled": false}.`);
  }
  await forgetDelays(tx, id);
}

const viewOf = ({ api_key, ...provider }: Provider, source: ProviderView["source"]): ProviderView => ({
  ...(provider as Omit<ProviderInput, "api_key">),
  enabled: provider.enabled ?? true,
  has_api_key: api_key !== undefined,
  source,
});
