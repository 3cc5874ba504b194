import { pageOf } from "@taskherd/contract/common";
import { usageQuery, usageRow } from "@taskherd/contract/usage";
import { readUsage } from "@taskherd/core/spending/usage";
import { sendList, wholeList } from "../http.ts";
import type { App, Services } from "../types.ts";

export function spendingRoutes(app: App, { core }: Services): void {
  app.get(
    "/v1/usage",
    { schema: { querystring: usageQuery, response: { 200: pageOf(usageRow) } } },
    (request, reply) => {
      const { owner, query } = request;
      // An admin who groups by user is asking about everyone.
      const everyone =
        query.group_by === "user" && !query.user_id && owner.caller?.admin && owner.caller.id === owner.id;
      return sendList(request, reply, () =>
        readUsage(core, everyone ? { ...owner, all: true } : owner, query).then(wholeList),
      );
    },
  );
}
