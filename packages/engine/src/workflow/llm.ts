import type { Json } from "@taskherd/contract/json";
import { describeIssues } from "@taskherd/contract/problems";
import { modelOptions } from "@taskherd/contract/tasks";
import { z } from "zod";
import type { Message, ModelRequest } from "../model.ts";
import { WorkflowError } from "./values.ts";

const message = z.strictObject({
  role: z.enum(["system", "user", "assistant"]),
  // A lone expression keeps its type, but a model reads only text.
  content: z.preprocess(
    (value) => (typeof value === "string" || value == null ? value : JSON.stringify(value)),
    z.string(),
  ),
});

const llmArguments = modelOptions.extend({
  model: z.string().nullish(),
  messages: z.array(message).refine((list) => list.some(({ role }) => role === "user"), "needs a user message"),
});

/** The request for the rendered arguments of `llm.call`. */
export function llmRequest(args: Json): ModelRequest {
  const parsed = llmArguments.safeParse(args);
  if (!parsed.success) throw new WorkflowError(describeIssues(parsed.error.issues));
  const { model, messages, temperature = 0.7, ...options } = parsed.data;
  const system = messages.filter(({ role }) => role === "system").map(({ content }) => content);
  return {
    messages: messages.flatMap(({ role, content: text }): Message[] => {
      if (role === "system") return [];
      return [role === "user" ? { role, text } : { role, text, calls: [] }];
    }),
    aside: {
      system: system.join("\n\n") || undefined,
      model: model ?? undefined,
      options: { temperature, ...options },
    },
  };
}
