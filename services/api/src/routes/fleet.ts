import { pageOf, pageQuery as querystring } from "@taskherd/contract/common";
import { health, queue, worker } from "@taskherd/contract/fleet";
import { queueName } from "@taskherd/contract/tasks";
import { listQueues, listWorkers, readHealth, setQueuePaused } from "@taskherd/core/fleet/status";
import { CHAT_QUEUE } from "@taskherd/core/tasks/draft";
import { z } from "zod";
import { pagesOf, sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

export function fleetRoutes(app: App, { core }: Services): void {
  const config = { access: "admin" } as const;
  app.get("/v1/health", { schema: { response: { 200: health } } }, () => readHealth(core));
  app.get(
    "/v1/workers",
    { config, schema: { querystring, response: { 200: pageOf(worker) } } },
    async (request, reply) =>
      sendList(
        request,
        reply,
        pagesOf(await listWorkers(core), ({ id }) => id),
      ),
  );
  app.get("/v1/queues", { config, schema: { querystring, response: { 200: pageOf(queue) } } }, async (request, reply) =>
    sendList(
      request,
      reply,
      pagesOf(await listQueues(core), ({ name }) => name),
    ),
  );

  const schema = { params: z.object({ name: queueName.or(z.literal(CHAT_QUEUE)) }), response: { 200: queue } };
  app.post("/v1/queues/:name/pause", { config, schema }, ({ params }) => setQueuePaused(core, params.name, true));
  app.post("/v1/queues/:name/resume", { config, schema }, ({ params }) => setQueuePaused(core, params.name, false));
}
