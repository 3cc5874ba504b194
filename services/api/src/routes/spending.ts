import { pageOf } from "@taskherd/contract/common";
import { budget, budgetPatch, usageQuery, usageRow } from "@taskherd/contract/usage";
import { transact } from "@taskherd/core/core";
import { getBudget, updateBudget } from "@taskherd/core/spending/budgets";
import { readUsage } from "@taskherd/core/spending/usage";
import { z } from "zod";
import { pagesOf, sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

export function spendingRoutes(app: App, { core }: Services): void {
  app.get(
    "/v1/usage",
    { schema: { querystring: usageQuery, response: { 200: pageOf(usageRow) } } },
    async (request, reply) => {
      const { owner, query } = request;
      // An admin who groups by user is asking about everyone.
      const everyone =
        query.group_by === "user" && !query.user_id && owner.caller?.admin && owner.caller.id === owner.id;
      const rows = await readUsage(core, everyone ? { ...owner, all: true } : owner, query);
      return sendList(
        request,
        reply,
        pagesOf(rows, ({ key }) => JSON.stringify(key)),
      );
    },
  );

  const schema = {
    params: z.object({ key: z.string().regex(/^[^\0]*$/, "must hold no NUL character") }),
    response: { 200: budget },
  };
  app.get("/v1/budgets/:key", { schema }, ({ owner, params }) => getBudget(core, owner, params.key));
  app.patch("/v1/budgets/:key", { schema: { ...schema, body: budgetPatch } }, ({ owner, params, body }) =>
    transact(core, (tx) => updateBudget(tx, owner, params.key, body)),
  );
}
