import { pageOf, idParams as params } from "@taskherd/contract/common";
import { hasEnded, resumeInput, steerInput, type Task, task, taskListQuery } from "@taskherd/contract/tasks";
import { transact } from "@taskherd/core/core";
import { Batcher } from "@taskherd/core/db/batcher";
import { asId } from "@taskherd/core/db/sql";
import { type Owner, owns } from "@taskherd/core/owner";
import { cancelTask, deleteTask, resumeTask, steerTask } from "@taskherd/core/tasks/control";
import { listTasks } from "@taskherd/core/tasks/list";
import { noSuchTask, readTasks } from "@taskherd/core/tasks/read";
import type { FastifyReply } from "fastify";
import { z } from "zod";
import { onceOver } from "../http.ts";
import { sendList } from "../lists.ts";
import type { App, Services } from "../types.ts";

const MAX_WAIT_SECONDS = 60;
const response = { 200: task };
const getQuery = z
  .strictObject({
    wait: z.coerce
      .number()
      .min(0)
      .max(MAX_WAIT_SECONDS)
      .describe("Seconds to hold until the task is paused or has ended"),
    token: z.string(),
    user_id: z.string(),
  })
  .partial();

const isSettled = ({ status }: Task): boolean => status === "paused" || hasEnded(status);

export function taskRoutes(app: App, { core, watcher, closing }: Services): void {
  const reads = new Batcher(async (ids: string[]) => {
    const found = new Map((await readTasks(core, ids)).map((each) => [each.id, each]));
    return ids.map((id) => found.get(id));
  });

  async function read(owner: Owner, id: string): Promise<Task> {
    const found = await reads.add(asId(id));
    if (!found || !owns(owner, found)) throw noSuchTask(id);
    return found;
  }

  async function waitUntilSettled(owner: Owner, first: Task, seconds: number, reply: FastifyReply): Promise<Task> {
    let over = false;
    let wake = (): void => {};
    const giveUp = (): void => {
      over = true;
      wake();
    };
    const timer = setTimeout(giveUp, seconds * 1000);
    onceOver(reply, closing, giveUp);
    const unwatch = watcher.watch(first.id, () => wake(), "status");
    try {
      for (;;) {
        const changed = new Promise<void>((resolve) => (wake = resolve));
        const current = await read(owner, first.id);
        if (over || isSettled(current)) return current;
        await changed;
      }
    } finally {
      clearTimeout(timer);
      unwatch();
    }
  }

  app.get("/v1/tasks", { schema: { querystring: taskListQuery, response: { 200: pageOf(task) } } }, (request, reply) =>
    sendList(request, reply, (query) => listTasks(core, request.owner, query)),
  );

  app.get(
    "/v1/tasks/:id",
    { schema: { params, querystring: getQuery, response } },
    async ({ owner, params, query }, reply) => {
      const found = await read(owner, params.id);
      return query.wait && !isSettled(found) ? waitUntilSettled(owner, found, query.wait, reply) : found;
    },
  );

  app.post("/v1/tasks/:id/resume", { schema: { params, body: resumeInput, response } }, ({ owner, params, body }) =>
    transact(core, (tx) => resumeTask(tx, owner, params.id, body)),
  );

  app.post("/v1/tasks/:id/cancel", { schema: { params, response } }, ({ owner, params }) =>
    transact(core, (tx) => cancelTask(tx, owner, params.id)),
  );

  app.post("/v1/tasks/:id/messages", { schema: { params, body: steerInput, response } }, ({ owner, params, body }) =>
    transact(core, (tx) => steerTask(tx, owner, params.id, body.message)),
  );

  app.delete("/v1/tasks/:id", { schema: { params } }, async ({ owner, params }, reply) => {
    await transact(core, (tx) => deleteTask(tx, owner, params.id));
    return reply.code(204).send();
  });
}
