import { LIMITS } from "@taskherd/contract/limits";
import { type TaskInput, task, taskBatchInput, taskInput } from "@taskherd/contract/tasks";
import type { Core } from "@taskherd/core/core";
import { Batcher } from "@taskherd/core/db/batcher";
import { ApiError, tooLarge } from "@taskherd/core/errors";
import { signing } from "@taskherd/core/outbox/webhook-rows";
import type { Owner } from "@taskherd/core/owner";
import { type Submission, submitTasks } from "@taskherd/core/tasks/create";
import { draftTask } from "@taskherd/core/tasks/draft";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { idempotencyKeyOf, sendCreated } from "../http.ts";
import type { App, Services } from "../types.ts";

/** A repeat of the idempotency key must have the same `body`. */
export async function submissionOf(
  core: Core,
  owner: Owner,
  input: TaskInput,
  { key, body = input }: { key: string | undefined; body?: unknown },
): Promise<Submission> {
  return {
    draft: await draftTask(core, owner.id, input, { internal: signing(owner, input) }),
    idempotency: key === undefined ? undefined : { key, body },
  };
}

export function taskCreateRoutes(app: App, { core }: Services): void {
  const inserts = new Batcher((submissions: Submission[]) => submitTasks(core, submissions), {
    bytesOf: ({ draft }) => draft.spec.prompt?.length ?? 0,
  });

  app.post("/v1/tasks", { schema: { body: taskInput, response: { 201: task } } }, async (request, reply) => {
    const submission = await submissionOf(core, request.owner, request.body, { key: idempotencyKeyOf(request) });
    return sendCreated(reply, await inserts.add(submission));
  });

  const batchSchema = { body: taskBatchInput, response: { 201: z.object({ data: z.array(task) }) } };
  app.post("/v1/tasks/batch", { schema: batchSchema, preValidation: limitBatch }, async (request, reply) => {
    const { tasks } = request.body;
    const batchKey = idempotencyKeyOf(request);
    const submissions: Submission[] = [];
    for (const [index, { idempotency_key: key, ...input }] of tasks.entries()) {
      // Under one key for the whole batch, a longer or a shorter one is another body too.
      const once = batchKey && !key ? { key: `${batchKey}[${index}]`, body: [tasks.length, input] } : { key };
      submissions.push(await submissionOf(core, request.owner, input, once).catch((error) => inItem(index, error)));
    }
    const results = await submitTasks(core, submissions);
    return sendCreated(reply, {
      value: { data: results.map(({ value }) => value) },
      created: results.some(({ created }) => created),
    });
  });
}

/** Before its items are looked at. */
async function limitBatch({ body }: FastifyRequest): Promise<void> {
  const count = (body as { tasks?: unknown[] } | null)?.tasks?.length ?? 0;
  if (count > LIMITS.batchItems)
    throw tooLarge(`tasks: a batch holds ${LIMITS.batchItems} at most, and this one has ${count}.`);
}

function inItem(index: number, error: unknown): never {
  throw error instanceof ApiError
    ? new ApiError(error.status, error.code, `tasks.${index}.${error.message}`, error.details)
    : error;
}
