import { pageOf, pageQuery } from "@taskherd/contract/common";
import { secret, secretInput, secretName } from "@taskherd/contract/users";
import { transact } from "@taskherd/core/core";
import { invalid } from "@taskherd/core/errors";
import { deleteSecret, listSecrets, putSecret } from "@taskherd/core/users/secrets";
import { z } from "zod";
import { pagesOf, sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

const params = z.object({ name: secretName });

export function secretRoutes(app: App, { core }: Services): void {
  app.get(
    "/v1/secrets",
    { schema: { querystring: pageQuery, response: { 200: pageOf(secret) } } },
    async (request, reply) => {
      if (request.owner.all) throw invalid("user_id: secrets are listed for one user at a time");
      return sendList(
        request,
        reply,
        pagesOf(await listSecrets(core, request.owner), ({ name }) => name),
      );
    },
  );

  const schema = { params, body: secretInput, response: { 200: secret } };
  app.put("/v1/secrets/:name", { schema }, ({ owner, params, body }) =>
    transact(core, (tx) => putSecret(tx, owner, params.name, body.value)),
  );

  app.delete("/v1/secrets/:name", { schema: { params } }, async ({ owner, params }, reply) => {
    await transact(core, (tx) => deleteSecret(tx, owner, params.name));
    return reply.code(204).send();
  });
}
