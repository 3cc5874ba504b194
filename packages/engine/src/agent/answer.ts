import type { JsonObject } from "@taskherd/contract/json";
import type { TaskError } from "@taskherd/contract/tasks";
import type { Ending } from "../journal.ts";
import type { Effect } from "../program.ts";
import { checkOutput, checkText } from "./output-schema.ts";
import { tagged } from "./text.ts";

declare module "../journal.ts" {
  interface EntryData {
    /** The final answer did not match `output_schema`, and goes back to the model. */
    "output.rejected": { key: string; problem: string };
  }
}

export const OUTPUT_RETRIES = 3;

export const failed = (code: TaskError["code"], message: string, result?: string): Ending => ({
  status: "failed",
  error: { code, message },
  ...(result ? { result } : {}),
});

export const schemaNotice = (schema: JsonObject): string =>
  `Your final output must be one JSON value that matches this JSON Schema. Give it as your last message, with no other text, or as the output argument of a tool that ends the task, if you have one.\n${tagged("output_schema", JSON.stringify(schema))}`;

export const mismatchNotice = (problem: string): string =>
  `Your output does not match the output schema: ${problem}. Correct it and give the whole output again.`;

export const invalidOutput = (problem: string, result?: string): Ending =>
  failed("invalid_output", `The output still did not match after ${OUTPUT_RETRIES} corrections: ${problem}`, result);

/** Lets an answer end the task if it matches the schema, and otherwise sends it back. */
export function judgeAnswer(
  answer: Ending,
  schema: JsonObject | undefined,
  rejections: number,
  key: string,
): Effect[] | Ending {
  if (!schema || answer.status === "failed") return answer;
  const checked = answer.output === undefined ? checkText(schema, answer.result) : checkOutput(schema, answer.output);
  if ("output" in checked) return { ...answer, output: checked.output };
  if (rejections >= OUTPUT_RETRIES) return invalidOutput(checked.problem, answer.result);
  return [{ key, do: "record", entry: { type: "output.rejected", data: { key, problem: checked.problem } } }];
}
