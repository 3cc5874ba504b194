import { randomBytes } from "node:crypto";
import { Webhook } from "standardwebhooks";
import type { Core } from "../core.ts";
import { checkKey } from "../encryption/unlock.ts";
import { NetError } from "../net/guard.ts";
import { type RemoteChannel, RetryLater, Undeliverable } from "./channel.ts";
import { backoffAfter } from "./settle.ts";
import type { WebhookPayload } from "./webhook-rows.ts";

const SECRET_BYTES = 32;
const TIMEOUT_MS = 15_000;
const SHOWN_BYTES = 200;

/** Made on first use. */
export function webhookSecretOf(core: Core, userId: string): Promise<string> {
  return core.config.cached(core, `webhook secret ${userId}`, async () => {
    await checkKey(core);
    const fresh = core.cipher.seal(`whsec_${randomBytes(SECRET_BYTES).toString("base64")}`);
    const { secret } = await core.db
      .insertInto("webhook_secrets")
      .values({ user_id: userId, secret: fresh })
      .onConflict((row) => row.column("user_id").doUpdateSet({ user_id: userId }))
      .returning("secret")
      .executeTakeFirstOrThrow();
    return core.cipher.open(secret);
  });
}

/** Posts notices, signed as the Standard Webhooks specification says. */
export const webhookChannel: RemoteChannel<WebhookPayload> = {
  name: "webhook",
  perLane: 32,
  async send(core, { id, target, attempts, created_at, payload: { type, data, signer_id } }, { signal }) {
    const body = JSON.stringify({ type, timestamp: created_at, data });
    const signer = new Webhook(await webhookSecretOf(core, signer_id));
    // Receivers compare this with their own clock, so it is the time of this attempt.
    const sentAt = new Date();
    const headers = {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(sentAt.getTime() / 1000)),
      "webhook-signature": signer.sign(id, sentAt, body),
    };
    const request = { method: "POST", headers, body, signal, timeoutMs: TIMEOUT_MS, maxBytes: SHOWN_BYTES };
    const response = await core.http.request(target as string, request).catch((error) => {
      throw error instanceof NetError && error.kind === "refused" ? new Undeliverable(error.message) : error;
    });
    if (response.status >= 200 && response.status < 300) return;
    const problem = `The receiver answered ${response.status}. ${response.body}`.trim();
    if (response.status === 410) throw new Undeliverable(problem);
    const asked = response.headers["retry-after"] ?? "";
    const waitMs = /^\d+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - sentAt.getTime();
    throw waitMs > backoffAfter(attempts) ? new RetryLater(problem, waitMs) : new Error(problem);
  },
};
