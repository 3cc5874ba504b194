import type { IncomingMessage } from "node:http";
import { posix } from "node:path";
import { pageQuery as querystring } from "@taskherd/contract/common";
import { LIMITS } from "@taskherd/contract/limits";
import { type WorkspaceEntry, workspaceEntry } from "@taskherd/contract/workspace";
import { invalid, tooLarge } from "@taskherd/core/errors";
import type { Entry } from "@taskherd/core/workspace/workspaces";
import { z } from "zod";
import { sendFile } from "../download.ts";
import { pagesOf, sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

const ROUTE = "/v1/workspace/*";
const params = z.object({ "*": z.string().describe("A path from the workspace's root") });

/** Tools may name other folders, by `..`, `~` or an absolute path. A URL names only what is in the workspace. */
function inWorkspace(given: string): string {
  const path = posix.join(".", given);
  if (path.split("/")[0] === "..") throw invalid(`"${given}" leads outside the workspace.`);
  return path.startsWith("~") ? `./${path}` : path;
}

function viewOf(path: string, { type, size, modifiedAt }: Omit<Entry, "name">): WorkspaceEntry {
  return {
    name: posix.basename(path),
    path: posix.normalize(path),
    type: type === "dir" ? "directory" : "file",
    size: type === "dir" ? 0 : size,
    modified_at: modifiedAt.toISOString(),
  };
}

async function* chunksOf(upload: IncomingMessage): AsyncGenerator<Uint8Array> {
  try {
    yield* upload.iterator({ destroyOnReturn: false });
  } catch {
    throw invalid("The upload was cut off, and nothing was stored.");
  } finally {
    // A client that is still sending reads a refusal only if the rest is taken from it.
    upload.resume();
  }
}

export async function workspaceRoutes(api: App, { core: { workspaces } }: Services): Promise<void> {
  await api.register(async (app: App) => {
    // A body is a file here, and goes to disk as it arrives.
    app.removeAllContentTypeParsers();
    app.addContentTypeParser("*", (_request, _body, done) => done(null));

    const list = async (userId: string, folder: string): Promise<WorkspaceEntry[]> =>
      (await workspaces.list(userId, folder)).map((entry) => viewOf(posix.join(folder, entry.name), entry));

    for (const url of ["/v1/workspace", ROUTE]) {
      app.get(url, { schema: { querystring, ...(url === ROUTE && { params }) } }, async (request, reply) => {
        const { id } = request.owner;
        const path = inWorkspace((request.params as { "*"?: string })["*"] ?? "");
        if (await workspaces.isDirectory(id, path))
          return sendList(
            request,
            reply,
            pagesOf(await list(id, path), ({ name }) => name),
          );
        return sendFile(reply, { ...(await workspaces.stream(id, path)), name: posix.basename(path) });
      });
    }

    app.put(ROUTE, { schema: { params, response: { 200: workspaceEntry } } }, async ({ owner, params, raw }) => {
      if (Number(raw.headers["content-length"]) > LIMITS.fileBytes)
        throw tooLarge(`A file has at most ${LIMITS.fileBytes} bytes.`);
      if (raw.headers["content-type"]?.startsWith("multipart/form-data"))
        throw invalid("Send the file's bytes as the body, not as a form: curl -T <file> <url>.");
      // The router drops a final slash, which says that a folder is meant.
      const path = inWorkspace(params["*"]) + (/^[^?]*\/(\?|$)/.test(raw.url ?? "") ? "/" : "");
      const { size } = await workspaces.write(owner.id, path, chunksOf(raw));
      return viewOf(path, { type: "file", size, modifiedAt: new Date() });
    });

    app.delete(ROUTE, { schema: { params } }, async ({ owner, params }, reply) => {
      await workspaces.delete(owner.id, inWorkspace(params["*"]));
      return reply.code(204).send();
    });
  });
}
