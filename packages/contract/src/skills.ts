/**
 * GET    /v1/skills       → page of skill: the installed ones, and those that the caller's agent wrote
 * POST   /v1/skills       admin: skillInput → 201 skill
 * GET    /v1/skills/:id   → skill
 * PATCH  /v1/skills/:id   admin: skillPatch → skill
 * DELETE /v1/skills/:id   → 204
 */
import { z } from "zod";
import { timestamp } from "./common.ts";
import { nonBlank, shortText } from "./fields.ts";
import { secretName } from "./users.ts";

export const skillInput = z.strictObject({
  content: nonBlank.describe("The text of SKILL.md"),
  owner: shortText.optional().describe("The publisher. Default: local"),
  files: z.record(z.string(), z.string()).optional().describe("Supporting text files, by relative path"),
});
export type SkillInput = z.infer<typeof skillInput>;

const share_env = z.boolean().describe("Whether members' commands get the stored variables too, and so can read them");

export const skillPatch = z
  .strictObject({
    enabled: z.boolean(),
    share_env,
    env: z.record(secretName, z.string().nullable()).describe("Null removes one"),
  })
  .partial();
export type SkillPatch = z.infer<typeof skillPatch>;

export const skill = z.object({
  id: z.string(),
  name: z.string(),
  description: z.string(),
  origin: z.enum(["installed", "agent"]),
  owner: z.string().nullable().describe("The publisher of an installed skill"),
  location: z.string(),
  instructions: z.string(),
  enabled: z.boolean(),
  required_env_vars: z.array(z.string()),
  missing_env_vars: z.array(z.string()),
  env: z.record(z.string(), z.string()).describe("Masked"),
  share_env,
  error: z.string().nullable().describe("Why its SKILL.md could not be loaded"),
  last_used_at: timestamp.nullable(),
});
export type Skill = z.infer<typeof skill>;
