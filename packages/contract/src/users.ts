/**
 * GET    /v1/me                       → me
 * POST   /v1/sign-in                  needs no key: signInInput → 201 newKey
 * POST   /v1/users                    admin: userInput → 201 user
 * GET    /v1/users                    admin: → page of user
 * GET    /v1/users/:id                admin: → user
 * PATCH  /v1/users/:id                admin: userPatch → user
 * POST   /v1/users/:id/keys           admin: keyInput → 201 newKey
 * GET    /v1/users/:id/keys           admin: → page of apiKey
 * DELETE /v1/users/:id/keys/:key_id   admin: revokes it → 204
 * GET    /v1/secrets                  → page of secret
 * PUT    /v1/secrets/:name            secretInput → secret
 * DELETE /v1/secrets/:name            → 204
 * POST   /v1/tasks/:id/tokens         readTokenInput → 201 readToken
 */
import { z } from "zod";
import { timestamp } from "./common.ts";
import { shortText } from "./fields.ts";

export const role = z.enum(["admin", "member"]);
export type Role = z.infer<typeof role>;
export const keyScope = z.enum(["full", "read", "metrics"]);
export type KeyScope = z.infer<typeof keyScope>;

/** Null, like absence, means no limit. */
export const userLimits = z
  .strictObject({
    max_running: z.int().min(1).max(1_000_000).nullable(),
    max_cost_usd_per_day: z.number().positive().nullable(),
    max_cost_usd_per_month: z.number().positive().nullable(),
  })
  .partial();
export type UserLimits = z.infer<typeof userLimits>;

export const userInput = z.strictObject({ name: shortText, role: role.optional(), limits: userLimits.optional() });
export type UserInput = z.infer<typeof userInput>;
export const userPatch = userInput.partial();
export type UserPatch = z.infer<typeof userPatch>;

export const user = z.object({
  id: z.string(),
  name: z.string(),
  role,
  external_id: z.string().nullable().describe("What the Taskherd-User header calls this user"),
  limits: userLimits,
  created_at: timestamp,
});
export type User = z.infer<typeof user>;

export const me = user.extend({ scope: keyScope });
export type Me = z.infer<typeof me>;

export const keyInput = z.strictObject({ scope: keyScope, name: shortText }).partial();
export type KeyInput = z.infer<typeof keyInput>;

export const apiKey = z.object({
  id: z.string(),
  user_id: z.string(),
  name: z.string().nullable(),
  scope: keyScope,
  created_at: timestamp,
});
export type ApiKey = z.infer<typeof apiKey>;
export const newKey = apiKey.extend({ key: z.string().describe("Shown only this once") });
export type NewKey = z.infer<typeof newKey>;

export const signInInput = z.strictObject({ code: shortText.describe("From the link /#sign-in=<code>; works once") });

export const secretName = z
  .string()
  .max(200)
  .regex(/^[A-Z][A-Z0-9_]*$/, "use capital letters, digits and '_', and begin with a letter");
export const secretInput = z.strictObject({ value: z.string().min(1).max(65_536) });
export const secret = z.object({ name: z.string(), updated_at: timestamp });
export type Secret = z.infer<typeof secret>;

export const readTokenInput = z.strictObject({
  expires_in_seconds: z
    .int()
    .min(1)
    .max(30 * 86_400)
    .optional()
    .describe("Default: 3600"),
});
export type ReadTokenInput = z.infer<typeof readTokenInput>;
export const readToken = z.object({ token: z.string(), expires_at: timestamp });
export type ReadToken = z.infer<typeof readToken>;
