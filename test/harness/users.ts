import type { Stack } from "./stack.ts";

export const bearer = (key: string) => ({ authorization: `Bearer ${key}` });

/** A new member with a full key. `headers` are for `stack.request`. */
export async function member(stack: Stack, name: string) {
  const { id } = await stack.client.users.create({ name });
  const { key, id: keyId } = await stack.client.keys.create(id);
  return { id, key, keyId, client: stack.clientFor(key), headers: bearer(key) };
}
