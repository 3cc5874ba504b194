import { pageOf, pageQuery, idParams as params } from "@taskherd/contract/common";
import {
  providerInput,
  providerPatch,
  providerTestInput,
  providerTestResult,
  providerView,
} from "@taskherd/contract/providers";
import { transact } from "@taskherd/core/core";
import {
  createProvider,
  deleteProvider,
  getProvider,
  listProviders,
  updateProvider,
} from "@taskherd/core/providers/manage";
import { probeProvider } from "@taskherd/core/providers/probe";
import { idempotencyOf, sendCreated } from "../http.ts";
import { pagesOf, sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

const config = { access: "admin" } as const;
const response = { 200: providerView };

export function providerRoutes(app: App, { core }: Services): void {
  app.get(
    "/v1/providers",
    { config, schema: { querystring: pageQuery, response: { 200: pageOf(providerView) } } },
    async (request, reply) =>
      sendList(
        request,
        reply,
        pagesOf(await listProviders(core), ({ id }) => id),
      ),
  );
  app.post(
    "/v1/providers",
    { config, schema: { body: providerInput, response: { ...response, 201: providerView } } },
    async (request, reply) =>
      sendCreated(reply, await transact(core, (tx) => createProvider(tx, request.body, idempotencyOf(request)))),
  );
  app.get("/v1/providers/:id", { config, schema: { params, response } }, ({ params }) => getProvider(core, params.id));
  app.patch("/v1/providers/:id", { config, schema: { params, body: providerPatch, response } }, ({ params, body }) =>
    transact(core, (tx) => updateProvider(tx, params.id, body)),
  );
  app.delete("/v1/providers/:id", { config, schema: { params } }, async ({ params }, reply) => {
    await transact(core, (tx) => deleteProvider(tx, params.id));
    return reply.code(204).send();
  });
  app.post(
    "/v1/providers/:id/test",
    { config, schema: { params, body: providerTestInput.nullish(), response: { 200: providerTestResult } } },
    ({ owner, params, body }) => probeProvider(core, owner, params.id, body?.model),
  );
}
