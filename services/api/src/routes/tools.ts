import { pageQuery } from "@taskherd/contract/common";
import { toolList } from "@taskherd/contract/tools";
import { listTools } from "@taskherd/core/fleet/tool-list";
import { sendList } from "../http.ts";
import type { App, Services } from "../types.ts";

export function toolRoutes(app: App, { core }: Services): void {
  app.get(
    "/v1/tools",
    { schema: { querystring: pageQuery, response: { 200: toolList } } },
    (request, reply) => sendList(request, reply, () => listTools(core)) as ReturnType<typeof listTools>,
  );
}
