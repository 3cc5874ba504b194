import { pageOf, idParams as params } from "@taskherd/contract/common";
import { memory, memoryListQuery, memoryPatch } from "@taskherd/contract/memory";
import { deleteMemory, editMemory, listMemories } from "@taskherd/core/memory/facts";
import { sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

export function memoryRoutes(app: App, { core }: Services): void {
  const list = { querystring: memoryListQuery, response: { 200: pageOf(memory) } };
  app.get("/v1/memories", { schema: list }, (request, reply) =>
    sendList(request, reply, (query) => listMemories(core, request.owner, query)),
  );

  const edit = { params, body: memoryPatch, response: { 200: memory } };
  app.patch("/v1/memories/:id", { schema: edit }, ({ owner, params, body }) =>
    editMemory(core, owner, params.id, body.content),
  );

  app.delete("/v1/memories/:id", { schema: { params } }, async ({ owner, params }, reply) => {
    await deleteMemory(core, owner, params.id);
    return reply.code(204).send();
  });
}
