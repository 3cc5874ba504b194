/**
 * GET   /v1/settings           admin: → settings, with secrets masked
 * PATCH /v1/settings           admin: SettingsPatch → settings
 * GET   /v1/settings/sources   admin: → settingsSources
 */
import { z } from "zod";
import type { Settings } from "./settings.ts";

type Patch<T> = T extends unknown[] ? T : T extends object ? { [Key in keyof T]?: Patch<T[Key]> | null } : T;
/** Merged deeply. Null restores a default or removes an MCP server; a mask written back keeps the secret. */
export type SettingsPatch = Patch<Settings>;

export const settingsSources = z.object({
  sources: z
    .record(z.string(), z.enum(["environment", "saved"]))
    .describe("By dotted key, such as tasks.retentionDays. A key that is absent has its default"),
  environment: z
    .array(z.object({ name: z.string(), value: z.string(), source: z.enum(["default", "environment"]) }))
    .describe("The variables that this process read at start, secrets masked. Changing one needs a restart"),
});
export type SettingsSources = z.infer<typeof settingsSources>;
