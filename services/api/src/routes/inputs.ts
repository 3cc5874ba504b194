import { json } from "@taskherd/contract/json";
import { withoutNulls } from "@taskherd/contract/nulls";
import { describeIssues, didYouMean } from "@taskherd/contract/problems";
import { type TaskInput, task, taskInput } from "@taskherd/contract/tasks";
import type { Created } from "@taskherd/core/db/idempotency";
import { ApiError, invalid, notFound } from "@taskherd/core/errors";
import { submitTasks } from "@taskherd/core/tasks/create";
import type { Input } from "@taskherd/engine/actions/input";
import { messageOf } from "@taskherd/engine/errors";
import { storable } from "@taskherd/engine/storable";
import { z } from "zod";
import { idempotencyOf, sendCreated } from "../http.ts";
import type { App, Services } from "../types.ts";
import { submissionOf } from "./task-create.ts";

const schema = { params: z.object({ name: z.string() }), body: json, response: { 201: task, 204: z.undefined() } };

export function inputRoutes(app: App, { core, registry }: Services): void {
  function inputNamed(name: string): Input {
    const input = registry.input(name);
    if (input) return input;
    const names = core.catalogue.local().inputs.map((each) => each.name);
    throw notFound(
      `There is no input named "${name}".${didYouMean(name, names)} The API's process must load its module.`,
    );
  }

  app.post("/v1/inputs/:name", { schema }, async (request, reply) => {
    const idempotency = idempotencyOf(request);
    const fields = await fieldsFor(inputNamed(request.params.name), request.body);
    if (!fields) return reply.code(204).send(undefined);
    const [made] = await submitTasks(core, [await submissionOf(core, request.owner, fields, idempotency)]);
    return sendCreated(reply, made as Created<z.infer<typeof task>>);
  });
}

async function fieldsFor(input: Input, body: unknown): Promise<TaskInput | undefined> {
  const data = await input.schema.safeParseAsync(body);
  if (!data.success) throw invalid(describeIssues(data.error.issues));
  try {
    const returned = await input.handler(data.data);
    if (returned === undefined || returned === null) return undefined;
    const fields = taskInput.safeParse(withoutNulls(taskInput, storable(returned)));
    if (!fields.success) throw new Error(`it returned no valid task: ${describeIssues(fields.error.issues)}`);
    return fields.data;
  } catch (error) {
    throw new ApiError(500, "input_failed", `The handler of the input "${input.name}" failed: ${messageOf(error)}`);
  }
}
