/**
 * GET    /v1/workspace/<path>   → a file's bytes, or for a folder a page of workspaceEntry
 * PUT    /v1/workspace/<path>   raw bytes → workspaceEntry
 * DELETE /v1/workspace/<path>   → 204
 */
import { z } from "zod";
import { timestamp } from "./common.ts";

export const workspaceEntry = z.object({
  name: z.string(),
  path: z.string().describe("From the workspace's root"),
  type: z.enum(["file", "directory"]),
  size: z.int(),
  modified_at: timestamp,
});
export type WorkspaceEntry = z.infer<typeof workspaceEntry>;
