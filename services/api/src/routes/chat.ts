import { type ChatTurn, chatInput, chatTurn, message, session } from "@taskherd/contract/chat";
import { pageOf, idParams as params, pageQuery as querystring } from "@taskherd/contract/common";
import { openFile } from "@taskherd/core/chat/files";
import { listMessages, readMessages } from "@taskherd/core/chat/messages";
import { endSession, listSessions } from "@taskherd/core/chat/sessions";
import { sendMessage } from "@taskherd/core/chat/turns";
import { transact } from "@taskherd/core/core";
import { createOnce } from "@taskherd/core/db/idempotency";
import { sendFile } from "../download.ts";
import { idempotencyOf, sendCreated } from "../http.ts";
import { sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

export function chatRoutes(app: App, { core }: Services): void {
  app.post("/v1/chat", { schema: { body: chatInput, response: { 201: chatTurn } } }, async (request, reply) => {
    const turn = await transact(core, (tx) =>
      createOnce(tx, "messages", idempotencyOf(request), {
        create: (id) => sendMessage(tx, request.owner, { ...request.body, source: "web", id }),
        async read(id) {
          const [first] = await readMessages(tx, [id]);
          return { session_id: first?.session_id, task_id: first?.task_id } as ChatTurn;
        },
      }),
    );
    return sendCreated(reply, turn);
  });

  app.get("/v1/sessions", { schema: { querystring, response: { 200: pageOf(session) } } }, (request, reply) =>
    sendList(request, reply, (query) => listSessions(core, request.owner, query)),
  );

  const messages = { params, querystring, response: { 200: pageOf(message) } };
  app.get("/v1/sessions/:id/messages", { schema: messages }, (request, reply) =>
    sendList(request, reply, (query) => listMessages(core, request.owner, request.params.id, query)),
  );

  app.post("/v1/sessions/:id/end", { schema: { params, response: { 200: session } } }, ({ owner, params }) =>
    transact(core, (tx) => endSession(tx, owner, params.id)),
  );

  app.get("/v1/files/:id", { schema: { params } }, async ({ owner, params }, reply) =>
    sendFile(reply, await openFile(core, owner, params.id)),
  );
}
