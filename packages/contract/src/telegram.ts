/**
 * GET    /v1/telegram/accounts       admin: → page of telegramAccount
 * PATCH  /v1/telegram/accounts/:id   admin: telegramAccountPatch → telegramAccount
 * DELETE /v1/telegram/accounts/:id   admin: → 204
 */
import { z } from "zod";
import { timestamp } from "./common.ts";

const status = z.enum(["pending", "approved", "rejected"]);

export const telegramAccount = z.object({
  id: z.string().describe("Telegram's id of the account"),
  username: z.string().nullable(),
  name: z.string(),
  status,
  user_id: z.string().nullable(),
  created_at: timestamp,
});
export type TelegramAccount = z.infer<typeof telegramAccount>;

export const telegramAccountPatch = z.strictObject({ status, user_id: z.string().nullable() }).partial();
export type TelegramAccountPatch = z.infer<typeof telegramAccountPatch>;
