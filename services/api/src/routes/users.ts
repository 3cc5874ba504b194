import { pageOf, idParams as params, pageQuery as querystring } from "@taskherd/contract/common";
import { me, user, userInput, userPatch } from "@taskherd/contract/users";
import { transact } from "@taskherd/core/core";
import { createOnce } from "@taskherd/core/db/idempotency";
import { updateUser } from "@taskherd/core/users/update";
import { createUser, getUser, listUsers } from "@taskherd/core/users/users";
import { idempotencyOf, sendCreated } from "../http.ts";
import { sendList } from "../lists.ts";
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
