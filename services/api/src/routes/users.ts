import { pageOf, idParams as params, pageQuery as querystring } from "@taskherd/contract/common";
import {
  apiKey,
  keyInput,
  me,
  newKey,
  readToken,
  readTokenInput,
  signInInput,
  user,
  userInput,
  userPatch,
} from "@taskherd/contract/users";
import { transact } from "@taskherd/core/core";
import { createOnce } from "@taskherd/core/db/idempotency";
import type { CredentialRequest } from "@taskherd/core/users/credentials";
import { createKey, listKeys, revokeKey } from "@taskherd/core/users/keys";
import { createReadToken } from "@taskherd/core/users/read-tokens";
import { signIn } from "@taskherd/core/users/sign-in";
import { updateUser } from "@taskherd/core/users/update";
import { createUser, getUser, listUsers } from "@taskherd/core/users/users";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { keyOf } from "../auth.ts";
import { idempotencyOf, sendCreated, sendList } from "../http.ts";
import type { App, Services } from "../types.ts";

const config = { access: "admin" } as const;
const response = { 200: user };

export function userRoutes(app: App, { core }: Services): void {
  app.get("/v1/me", { schema: { response: { 200: me } } }, async ({ owner, scope }) => ({
    ...(await getUser(core, owner.id)),
    scope,
  }));

  app.post("/v1/users", { config, schema: { body: userInput, response: { 201: user } } }, async (request, reply) => {
    const made = await transact(core, (tx) =>
      createOnce(tx, "users", idempotencyOf(request), {
        create: (id) => createUser(tx, id, request.body),
        read: (id) => getUser(tx, id),
      }),
    );
    return sendCreated(reply, made);
  });

  app.get("/v1/users", { config, schema: { querystring, response: { 200: pageOf(user) } } }, (request, reply) =>
    sendList(request, reply, (query) => listUsers(core, query)),
  );

  app.get("/v1/users/:id", { config, schema: { params, response } }, ({ params }) => getUser(core, params.id));

  app.patch("/v1/users/:id", { config, schema: { params, body: userPatch, response } }, ({ params, body }) =>
    transact(core, (tx) => updateUser(tx, params.id, body)),
  );
}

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
