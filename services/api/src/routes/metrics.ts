import type { App, Services } from "../types.ts";

export function metricRoutes(app: App, { core }: Pick<Services, "core">): void {
  app.get("/metrics", { config: { access: "metrics" } }, async (_request, reply) => {
    const text = await core.metrics.metrics();
    return reply.type(core.metrics.contentType).send(text);
  });
}
