import { hash, randomBytes } from "node:crypto";
import type { Core } from "../core.ts";

/** Keys, tokens and codes are stored only as this. They are random, so the hash need not be slow. */
export const hashOf = (credential: string): string => hash("sha256", credential, "base64");

export const randomText = (): string => randomBytes(32).toString("hex");

/** A request for a key or a token. */
export interface CredentialRequest {
  userId: string;
  /** The idempotency key. */
  key: string | undefined;
  body: unknown;
  /** The API key that the request came with. */
  askedWith: string;
}

/** With an idempotency key the text is derived, so that a repeat can show it again although it is stored nowhere. */
export const textFor = (core: Core, id: string, { key, askedWith }: CredentialRequest): string =>
  key === undefined ? randomText() : core.cipher.sign(`${id} ${askedWith}`);

export const NOT_SHOWN_AGAIN =
  "This idempotency key was already used, and what it made cannot be shown again. Send a new idempotency key.";
