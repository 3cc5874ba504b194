import { useSyncExternalStore } from "react";

export interface Preference {
  get(): string;
  set(value: string): void;
  use(): string;
}

function subscribe(onChange: () => void): () => void {
  addEventListener("storage", onChange);
  return () => removeEventListener("storage", onChange);
}

/** A choice that this browser remembers, and that all of its tabs share. */
function preference(name: string, fallback: string): Preference {
  const key = `taskherd.${name}`;
  const get = (): string => localStorage.getItem(key) ?? fallback;
  const set = (value: string): void => {
    localStorage.setItem(key, value);
    dispatchEvent(new Event("storage"));
  };
  return { get, set, use: () => useSyncExternalStore(subscribe, get) };
}

export const theme = preference("theme", "system");
/** The least number of seconds between two refreshes of a list; 0 stops them. */
export const refreshSeconds = preference("refresh", "1");
/** Whose rows an admin sees: `all`, or a user's id. */
export const audience = preference("audience", "all");
export const apiKey = preference("key", "");
/** Set if the key was made for this browser alone, so that signing out can revoke it. */
export const apiKeyId = preference("key-id", "");
