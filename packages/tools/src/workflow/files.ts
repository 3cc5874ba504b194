import { isUtf8 } from "node:buffer";
import { json } from "@taskherd/contract/json";
import { LIMITS } from "@taskherd/contract/limits";
import { ApiError, invalid } from "@taskherd/core/errors";
import type { Workspaces } from "@taskherd/core/workspace/workspaces";
import { type Action, action } from "@taskherd/engine/actions/action";
import { z } from "zod";
import { workspacePath as path } from "../common.ts";

const read = (workspaces: Workspaces): Action =>
  action({
    name: "file.read",
    description: "Read a text file. Gives {success, content}; success is false if there is no such file.",
    schema: z.strictObject({ path }),
    offeredIn: "workflows",
    idempotent: true,
    async handler({ path }, { userId }) {
      try {
        const { bytes } = await workspaces.read(userId, path, LIMITS.bodyBytes);
        if (!isUtf8(bytes)) throw invalid(`"${path}" is not UTF-8 text.`);
        return { success: true, content: new TextDecoder().decode(bytes) };
      } catch (error) {
        if (!(error instanceof ApiError && error.status === 404)) throw error;
        // Null, so that an earlier file's content is not taken for this one's.
        return { success: false, content: null, error: error.message };
      }
    },
  });

const write = (workspaces: Workspaces): Action =>
  action({
    name: "file.write",
    description: "Create or replace a file. Gives {success, path}.",
    schema: z.strictObject({
      path,
      content: json.refine((value) => value != null, "is missing").describe("Text, or a value to write as JSON"),
    }),
    offeredIn: "workflows",
    idempotent: true,
    async handler({ path, content }, { userId }) {
      await workspaces.write(userId, path, typeof content === "string" ? content : JSON.stringify(content));
      return { success: true, path };
    },
  });

export const fileActions = (workspaces: Workspaces): Action[] => [read(workspaces), write(workspaces)];
