import { pageQuery } from "@taskherd/contract/common";
import { toolList } from "@taskherd/contract/tools";
import { keyOfTool, listTools } from "@taskherd/core/fleet/tool-list";
import { pagesOf, sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

export function toolRoutes(app: App, { core }: Services): void {
  app.get("/v1/tools", { schema: { querystring: pageQuery, response: { 200: toolList } } }, async (request, reply) => {
    const { data, ...rest } = await listTools(core);
    const pageAt = pagesOf(data, keyOfTool);
    return sendList(request, reply, (query) => ({ ...pageAt(query), ...rest }));
  });
}
