import type { Core } from "@taskherd/core/core";
import { transcribeFile } from "@taskherd/core/speech/transcribe";
import { type Action, action } from "@taskherd/engine/actions/action";
import { reply } from "@taskherd/engine/actions/results";
import { z } from "zod";
import { workspacePath } from "./common.ts";

export const transcribeAudio = (core: Core): Action =>
  action({
    name: "transcribe_audio",
    description: "Turn a recording (mp3, wav, ogg, webm, m4a or flac) into text.",
    schema: z.object({
      path: workspacePath,
      language: z.string().max(20).optional().describe("A code such as en or de. Default: detected"),
      cleanup: z.boolean().optional().describe("Remove fillers and false starts. Default: false"),
      rewrite: z.boolean().optional().describe("Another name for cleanup"),
    }),
    enabled: () => core.config.settings.stt.enabled,
    idempotent: true,
    async handler({ path, language: given, rewrite, cleanup = rewrite ?? false }, { userId, abortSignal: signal }) {
      // Whisper takes a bare ISO 639-1 code, and refuses "de-DE" or "EN".
      const language = given?.trim().toLowerCase().split(/[-_]/)[0] || undefined;
      const { text, cleaned, ...file } = await transcribeFile(core, userId, { path, language, cleanup, signal });
      return reply(text || "(no speech was found)", { path, ...file, language: language ?? null, cleanup: cleaned });
    },
  });
