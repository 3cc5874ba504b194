import { pageOf, idParams as params, pageQuery as querystring } from "@taskherd/contract/common";
import { apiKey, keyInput, newKey, readToken, readTokenInput, signInInput } from "@taskherd/contract/users";
import { transact } from "@taskherd/core/core";
import type { CredentialRequest } from "@taskherd/core/users/credentials";
import { createKey, listKeys, revokeKey } from "@taskherd/core/users/keys";
import { createReadToken } from "@taskherd/core/users/read-tokens";
import { signIn } from "@taskherd/core/users/sign-in";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { keyOf } from "../auth.ts";
import { idempotencyOf, sendCreated } from "../http.ts";
import { sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

const config = { access: "admin" } as const;

const credentialRequest = (request: FastifyRequest): CredentialRequest => ({
  ...idempotencyOf(request),
  askedWith: keyOf(request) ?? "",
});

export function credentialRoutes(app: App, { core }: Services): void {
  const keys = "/v1/users/:id/keys";
  app.post(keys, { config, schema: { params, body: keyInput, response: { 201: newKey } } }, async (request, reply) => {
    const { params, body } = request;
    return sendCreated(reply, await transact(core, (tx) => createKey(tx, params.id, body, credentialRequest(request))));
  });

  app.get(keys, { config, schema: { params, querystring, response: { 200: pageOf(apiKey) } } }, (request, reply) =>
    sendList(request, reply, (query) => listKeys(core, request.params.id, query)),
  );

  const oneKey = { params: params.extend({ key_id: z.string() }) };
  app.delete(`${keys}/:key_id`, { config, schema: oneKey }, async ({ params }, reply) => {
    await transact(core, (tx) => revokeKey(tx, params.id, params.key_id));
    return reply.code(204).send();
  });

  const tokenSchema = { params, body: readTokenInput, response: { 201: readToken } };
  app.post("/v1/tasks/:id/tokens", { schema: tokenSchema }, async (request, reply) => {
    const { owner, params, body } = request;
    const made = await transact(core, (tx) => createReadToken(tx, owner, params.id, body, credentialRequest(request)));
    return sendCreated(reply, made);
  });

  const signInSchema = { body: signInInput, response: { 201: newKey }, security: [] };
  app.post(
    "/v1/sign-in",
    { config: { access: "open" }, bodyLimit: 1024, schema: signInSchema },
    async ({ body }, reply) =>
      sendCreated(reply, { value: await transact(core, (tx) => signIn(tx, body.code)), created: true }),
  );
}
