import { type JsonObject, json } from "@taskherd/contract/json";
import { type Action, action, type TaskInfo } from "@taskherd/engine/actions/action";
import { conclude, failure, reply, suspend } from "@taskherd/engine/actions/results";
import { failed, mismatchNotice } from "@taskherd/engine/agent/answer";
import { checkOutput } from "@taskherd/engine/agent/output-schema";
import { z } from "zod";
import { parametersOf } from "./registry/parameters.ts";

const NOBODY_ANSWERED =
  "Nobody answered in time. Go on with your best judgement if that is safe; otherwise end the task and say what you need.";

const askUser = action({
  name: "ask_user",
  description: "Ask the user a question and wait for the answer. Use it only when you cannot go on without them.",
  schema: z.object({ question: z.string().trim().min(1, "must not be blank").describe("Complete in itself") }),
  builtin: "suspends",
  offeredIn: "tasks",
  handler({ question }, { resumed }) {
    if (!resumed) return suspend({ kind: "person", ask: { kind: "question", question } });
    if (resumed.timed_out) return reply(NOBODY_ANSWERED, { timedOut: true });
    return reply(resumed.message || "The user resumed the task without an answer.");
  },
});

const finishArguments = z.object({
  summary: z.string().describe("The result for the user, or why the task failed"),
  status: z.enum(["completed", "failed", "silent"]).default("completed").describe("silent completes and tells nobody"),
});
const plainParameters = parametersOf(finishArguments);
const parametersBySchema = new WeakMap<JsonObject, JsonObject>();

function finishParameters({ spec: { output_schema: schema } }: TaskInfo): JsonObject {
  if (!schema) return plainParameters;
  const parameters = parametersBySchema.get(schema) ?? {
    ...plainParameters,
    properties: { ...(plainParameters.properties as JsonObject), output: outputParameter(schema) },
  };
  parametersBySchema.set(schema, parameters);
  return parameters;
}

function outputParameter({ $schema: _, $id: __, ...schema }: JsonObject): JsonObject {
  const description = "Required unless the task failed. Must match the task's output schema";
  if (!JSON.stringify(schema).includes('"$ref"')) return { description, ...schema };
  // References would point at the wrong root here. The prompt holds the whole schema.
  return schema.type === "object" ? { description, type: "object" } : { description };
}

const finish = action({
  name: "finish",
  description: "End the task with its result. Calls after this one do not run.",
  schema: finishArguments.extend({ output: json.optional() }),
  parameters: finishParameters,
  builtin: "suspends",
  offeredIn: "tasks",
  handler({ summary, status, output }, { task }) {
    if (status === "failed") {
      return conclude("Reported as failed.", failed("agent_failed", summary || "The agent gave up.", summary));
    }
    const schema = task.spec.output_schema;
    const checked = schema ? checkOutput(schema, output) : {};
    // The agent program counts results with `outputMismatch` against the task's corrections.
    if ("problem" in checked) {
      return failure(mismatchNotice(String(checked.problem)), { outputMismatch: String(checked.problem) });
    }
    const silent = status === "silent" ? { silent: true as const } : {};
    return conclude("Reported as done.", { status: "completed", result: summary, ...checked, ...silent });
  },
});

export const controlTools = (): Action[] => [askUser, finish];
