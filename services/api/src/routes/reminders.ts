import { pageOf, idParams as params } from "@taskherd/contract/common";
import { reminder, reminderInput, reminderListQuery, reminderPatch } from "@taskherd/contract/schedules";
import { transact } from "@taskherd/core/core";
import { createOnce } from "@taskherd/core/db/idempotency";
import {
  cancelReminder,
  createReminder,
  editReminder,
  getReminder,
  listReminders,
} from "@taskherd/core/schedules/reminders";
import { idempotencyOf, sendCreated } from "../http.ts";
import { sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

const response = { 200: reminder };

export function reminderRoutes(app: App, { core }: Services): void {
  app.post(
    "/v1/reminders",
    { schema: { body: reminderInput, response: { 201: reminder } } },
    async (request, reply) => {
      const { owner, body } = request;
      const created = await transact(core, (tx) =>
        createOnce(tx, "reminders", idempotencyOf(request), {
          create: (id) => createReminder(tx, owner, body, id),
          read: (id) => getReminder(tx, owner, id),
        }),
      );
      return sendCreated(reply, created);
    },
  );

  const listSchema = { querystring: reminderListQuery, response: { 200: pageOf(reminder) } };
  app.get("/v1/reminders", { schema: listSchema }, (request, reply) =>
    sendList(request, reply, (query) => listReminders(core, request.owner, query)),
  );

  app.get("/v1/reminders/:id", { schema: { params, response } }, ({ owner, params }) =>
    getReminder(core, owner, params.id),
  );

  app.patch("/v1/reminders/:id", { schema: { params, body: reminderPatch, response } }, ({ owner, params, body }) =>
    transact(core, (tx) => editReminder(tx, owner, params.id, body)),
  );

  app.delete("/v1/reminders/:id", { schema: { params } }, async ({ owner, params }, reply) => {
    await transact(core, (tx) => cancelReminder(tx, owner, params.id));
    return reply.code(204).send();
  });
}
