import { pageOf, idParams as params } from "@taskherd/contract/common";
import { delivery, deliveryListQuery, webhookSecret } from "@taskherd/contract/deliveries";
import { transact } from "@taskherd/core/core";
import { listDeliveries, retryDelivery } from "@taskherd/core/outbox/deliveries";
import { webhookSecretOf } from "@taskherd/core/outbox/webhook";
import { signerOf } from "@taskherd/core/outbox/webhook-rows";
import { sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

export function deliveryRoutes(app: App, { core }: Services): void {
  const listSchema = { querystring: deliveryListQuery, response: { 200: pageOf(delivery) } };
  app.get("/v1/deliveries", { schema: listSchema }, (request, reply) =>
    sendList(request, reply, (query) => listDeliveries(core, request.owner, query)),
  );

  app.post("/v1/deliveries/:id/retry", { schema: { params, response: { 200: delivery } } }, ({ owner, params }) =>
    transact(core, (tx) => retryDelivery(tx, owner, params.id)),
  );

  app.get(
    "/v1/webhook-secret",
    { config: { scope: "full" }, schema: { response: { 200: webhookSecret } } },
    async ({ owner }) => ({ secret: await webhookSecretOf(core, signerOf(owner)) }),
  );
}
