import { hash } from "node:crypto";
import type { JsonObject } from "@taskherd/contract/json";
import type { TaskSpec } from "@taskherd/engine/journal";
import type { Core } from "../core.ts";
import { invalid } from "../errors.ts";
import type { Owner } from "../owner.ts";
import { type Notice, type Outgoing, toChat } from "./enqueue.ts";

/** A host gets a few lanes: one stuck path leaves the others free, and endless paths cannot take every connection. */
const LANES_PER_HOST = 16;

export type WebhookPayload = Notice & { signer_id: string };

/** Whose secret signs the webhooks that this request asks for: the owner of its key. */
export const signerOf = (owner: Owner): string => owner.caller?.id ?? owner.id;

/** For the `internal` of a task that this request creates. */
export const signing = (owner: Owner, input: { webhook_url?: string }): JsonObject | undefined =>
  input.webhook_url ? { signer_id: signerOf(owner) } : undefined;

type TaskWebhook = { url: string; signer_id?: string };

export const ownWebhook = ({ webhook_url: url, internal }: TaskSpec): TaskWebhook[] =>
  url ? [{ url, signer_id: internal?.signer_id as string | undefined }] : [];

/** The webhooks of a task and its ancestors, each once. They all hear when it pauses. */
export function familyWebhooks(spec: TaskSpec): TaskWebhook[] {
  const above = (spec.internal?.webhooks_above ?? []) as TaskWebhook[];
  return above.some(({ url }) => url === spec.webhook_url) ? above : [...above, ...ownWebhook(spec)];
}

export function checkWebhookUrl(core: Core, url: string | null | undefined): void {
  const refusal = url && core.http.refusal(url);
  if (refusal) throw invalid(`webhook_url: ${refusal}`);
}

/** The row for a notice's webhook, if it has one. */
export function toWebhook(notice: Notice, url: string | null | undefined, signerId?: string): Outgoing[] {
  if (!url) return [];
  const { origin, pathname } = new URL(url);
  const { user_id } = notice.data;
  const lane = hash("sha256", `${user_id} ${pathname}`, "buffer").readUInt8() % LANES_PER_HOST;
  const payload: WebhookPayload = { ...notice, signer_id: signerId ?? user_id };
  return [{ ...toChat(notice), channel: "webhook", target: url, lane: `${origin} ${lane}`, payload }];
}
