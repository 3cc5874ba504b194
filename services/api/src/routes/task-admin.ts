import { idParams as params } from "@taskherd/contract/common";
import { bulkInput, bulkResult, forkInput, taskStats, taskStatsQuery } from "@taskherd/contract/task-admin";
import { task } from "@taskherd/contract/tasks";
import { transact } from "@taskherd/core/core";
import { createOnce } from "@taskherd/core/db/idempotency";
import { actOnTasks } from "@taskherd/core/tasks/bulk";
import { forkTask } from "@taskherd/core/tasks/fork";
import { getTask } from "@taskherd/core/tasks/read";
import { taskStatsOf } from "@taskherd/core/tasks/stats";
import { ownerNamed } from "../auth.ts";
import { idempotencyOf, sendCreated } from "../http.ts";
import type { App, Services } from "../types.ts";

export function taskAdminRoutes(app: App, { core }: Services): void {
  app.get(
    "/v1/tasks/stats",
    { schema: { querystring: taskStatsQuery, response: { 200: taskStats } } },
    ({ owner, query }) => taskStatsOf(core, owner, query),
  );

  app.post(
    "/v1/tasks/:id/fork",
    { schema: { params, body: forkInput, response: { 201: task } } },
    async (request, reply) => {
      const { owner, params, body } = request;
      const fork = await transact(core, (tx) =>
        createOnce(tx, "tasks", idempotencyOf(request), {
          create: (id) => forkTask(tx, owner, params.id, body, id),
          read: (id) => getTask(tx, owner, id),
        }),
      );
      return sendCreated(reply, fork);
    },
  );

  app.post("/v1/tasks/bulk", { schema: { body: bulkInput, response: { 200: bulkResult } } }, async ({ owner, body }) =>
    actOnTasks(core, body.user_id === undefined ? owner : await ownerNamed(core, owner, body.user_id), body),
  );
}
