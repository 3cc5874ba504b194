import { pageOf, pageQuery, idParams as params } from "@taskherd/contract/common";
import { telegramAccount, telegramAccountPatch } from "@taskherd/contract/telegram";
import { transact } from "@taskherd/core/core";
import { changeAccount, deleteAccount, listAccounts } from "@taskherd/core/telegram/accounts";
import { sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

export function telegramRoutes(app: App, { core }: Services): void {
  const config = { access: "admin" } as const;
  app.get(
    "/v1/telegram/accounts",
    { config, schema: { querystring: pageQuery, response: { 200: pageOf(telegramAccount) } } },
    (request, reply) => sendList(request, reply, (query) => listAccounts(core, query)),
  );
  app.patch(
    "/v1/telegram/accounts/:id",
    { config, schema: { params, body: telegramAccountPatch, response: { 200: telegramAccount } } },
    ({ params, body }) => transact(core, (tx) => changeAccount(tx, params.id, body)),
  );
  app.delete("/v1/telegram/accounts/:id", { config, schema: { params } }, async ({ params }, reply) => {
    await deleteAccount(core, params.id);
    return reply.code(204).send();
  });
}
