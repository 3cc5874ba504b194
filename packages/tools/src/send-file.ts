import { nonBlank } from "@taskherd/contract/fields";
import { keepFile } from "@taskherd/core/chat/files";
import type { Action } from "@taskherd/engine/actions/action";
import { reply } from "@taskherd/engine/actions/results";
import { v5 } from "uuid";
import { z } from "zod";
import { rowsAction } from "./rows.ts";

export const sendFileTool: Action = rowsAction({
  name: "send_file_to_user",
  description: "Attach a workspace file of up to 50 MiB to your reply.",
  schema: z.object({
    path: nonBlank,
    filename: z.string().max(255).optional().describe("The name that the user sees. Default: the file's own"),
    caption: z.string().max(1000).optional(),
  }),
  offeredIn: "chat",
  async handler(tx, { path, filename, caption }, { userId, taskId, idempotencyKey }) {
    const id = v5(idempotencyKey, taskId);
    const file = await keepFile(tx, { id: userId }, { id, path, name: filename, caption, taskId });
    const { name: originalName, mime_type: mimeType, size, kind, url_path: urlPath } = file;
    return reply(`"${originalName}" (${size} bytes) goes out with your reply.`, {
      uploadedFile: { originalName, mimeType, size, kind, urlPath },
      caption: caption ?? null,
    });
  },
});
