import { type Client, createClient } from "@taskherd/contract/client";
import type { Me } from "@taskherd/contract/users";
import { createContext, use } from "react";
import { apiKey, apiKeyId, audience } from "./preferences.ts";

const clientFor = (key: string): Client => createClient({ url: location.origin, apiKey: key, retries: 1 });

export let api: Client = clientFor(apiKey.get());

function remember(key: string, id = ""): void {
  api = clientFor(key);
  apiKeyId.set(id);
  apiKey.set(key);
}

export const signInCode = (): string | null => new URLSearchParams(location.hash.slice(1)).get("sign-in");

export async function signInWithCode(code: string): Promise<void> {
  history.replaceState(null, "", location.pathname + location.search);
  const { key, id } = await clientFor("").signIn(code);
  remember(key, id);
}

export async function signInWithKey(key: string): Promise<void> {
  if (!/^[!-~]+$/.test(key)) throw new Error("A key is one word of letters, digits and punctuation.");
  await clientFor(key).me();
  remember(key);
}

export async function signOut(me: Me): Promise<void> {
  try {
    if (apiKeyId.get()) await api.keys.revoke(me.id, apiKeyId.get());
  } finally {
    remember("");
    location.assign("/");
  }
}

export const MeContext = createContext<Me | null>(null);

export interface Viewer extends Me {
  isAdmin: boolean;
  canWrite: boolean;
  /** To spread into the query of a list. */
  whose: { user_id?: string };
}

export function useViewer(): Viewer {
  const me = use(MeContext) as Me;
  const chosen = audience.use();
  const isAdmin = me.role === "admin";
  return { ...me, isAdmin, canWrite: me.scope === "full", whose: isAdmin ? { user_id: chosen } : {} };
}
