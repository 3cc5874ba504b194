import { pageOf, pageQuery, idParams as params } from "@taskherd/contract/common";
import {
  cronjob,
  cronjobInput,
  cronjobListQuery,
  cronjobPatch,
  cronjobRun,
  preview,
  previewInput,
} from "@taskherd/contract/schedules";
import { transact } from "@taskherd/core/core";
import { createOnce } from "@taskherd/core/db/idempotency";
import { createCronjob, editCronjob, getCronjob, listCronjobs, removeCronjob } from "@taskherd/core/schedules/cronjobs";
import { listRuns, readRun, runCronjob } from "@taskherd/core/schedules/runs";
import { previewSchedule } from "@taskherd/core/schedules/times";
import { followSettingsZone } from "@taskherd/core/schedules/zone";
import { idempotencyOf, sendCreated } from "../http.ts";
import { sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

const response = { 200: cronjob };

export function cronjobRoutes(app: App, { core }: Services): void {
  // The setting's default comes from TZ, which may differ from what it was at the last start.
  app.addHook("onReady", () => transact(core, followSettingsZone));

  app.post("/v1/cronjobs", { schema: { body: cronjobInput, response: { 201: cronjob } } }, async (request, reply) => {
    const { owner, body } = request;
    const created = await transact(core, (tx) =>
      createOnce(tx, "cronjobs", idempotencyOf(request), {
        create: (id) => createCronjob(tx, owner, body, id),
        read: (id) => getCronjob(tx, owner, id),
      }),
    );
    return sendCreated(reply, created);
  });

  app.post(
    "/v1/cronjobs/preview",
    { config: { scope: "read" }, schema: { body: previewInput, response: { 200: preview } } },
    ({ body }) => previewSchedule(core, body),
  );

  const listSchema = { querystring: cronjobListQuery, response: { 200: pageOf(cronjob) } };
  app.get("/v1/cronjobs", { schema: listSchema }, (request, reply) =>
    sendList(request, reply, (query) => listCronjobs(core, request.owner, query)),
  );

  app.get("/v1/cronjobs/:id", { schema: { params, response } }, ({ owner, params }) =>
    getCronjob(core, owner, params.id),
  );

  app.patch("/v1/cronjobs/:id", { schema: { params, body: cronjobPatch, response } }, ({ owner, params, body }) =>
    transact(core, (tx) => editCronjob(tx, owner, params.id, body)),
  );

  app.delete("/v1/cronjobs/:id", { schema: { params } }, async ({ owner, params }, reply) => {
    await transact(core, (tx) => removeCronjob(tx, owner, params.id));
    return reply.code(204).send();
  });

  app.post("/v1/cronjobs/:id/run", { schema: { params, response: { 201: cronjobRun } } }, async (request, reply) => {
    const created = await transact(core, (tx) =>
      createOnce(tx, "cronjob_runs", idempotencyOf(request), {
        create: (runId) => runCronjob(tx, request.owner, request.params.id, runId),
        read: (runId) => readRun(tx, runId),
      }),
    );
    return sendCreated(reply, created);
  });

  const runsSchema = { params, querystring: pageQuery, response: { 200: pageOf(cronjobRun) } };
  app.get("/v1/cronjobs/:id/runs", { schema: runsSchema }, (request, reply) =>
    sendList(request, reply, (query) => listRuns(core, request.owner, request.params.id, query)),
  );
}
