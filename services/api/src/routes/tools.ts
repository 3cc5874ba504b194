import { pageQuery } from "@taskherd/contract/common";
import { toolCalls, toolCallsQuery, toolList } from "@taskherd/contract/tools";
import { keyOfTool, listTools } from "@taskherd/core/fleet/tool-list";
import { recentCalls } from "@taskherd/core/tasks/tool-calls";
import { z } from "zod";
import { pagesOf, sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

export function toolRoutes(app: App, { core }: Services): void {
  app.get("/v1/tools", { schema: { querystring: pageQuery, response: { 200: toolList } } }, async (request, reply) => {
    const { data, ...rest } = await listTools(core);
    const pageAt = pagesOf(data, keyOfTool);
    return sendList(request, reply, (query) => ({ ...pageAt(query), ...rest }));
  });

  const params = z.object({ name: z.string() });
  app.get(
    "/v1/tools/:name/calls",
    { schema: { params, querystring: toolCallsQuery, response: { 200: toolCalls } } },
    async ({ owner, params }) => ({ data: await recentCalls(core, owner, params.name) }),
  );
}
