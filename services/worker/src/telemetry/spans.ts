// Spans follow OpenTelemetry's GenAI conventions. They carry no prompt, argument or result.
import { type Attributes, context, type Span, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import type { Claimed } from "@taskherd/core/tasks/claim";
import { traceOf, tracer } from "@taskherd/core/tasks/tracing";
import type { Entry } from "@taskherd/engine/journal";
import type { ActionEffect, ModelEffect, Outcome } from "@taskherd/engine/program";

/** One span for each stretch that a task spends on a worker. */
export function inClaimSpan(task: Claimed, run: () => Promise<Outcome>): Promise<Outcome> {
  const span = tracer.startSpan("invoke_agent", {}, traceOf(task.spec));
  if (!span.isRecording() && !task.spec.internal?.traceparent) return run();
  const subject = task.kind === "workflow" ? "workflow" : "agent";
  span.updateName([`invoke_${subject}`, task.spec.name].join(" ").trim()).setAttributes({
    "gen_ai.operation.name": `invoke_${subject}`,
    [`gen_ai.${subject}.name`]: task.spec.name,
    "gen_ai.conversation.id": task.session_id ?? task.id,
    "taskherd.task.id": task.id,
    "taskherd.queue": task.queue,
    "user.id": task.user_id,
  });
  return within(span, run, (outcome) => ({
    "taskherd.outcome": outcome.status,
    "error.type": outcome.status === "failed" ? outcome.error.code : undefined,
  }));
}

export function inStepSpan(
  effect: ModelEffect | ActionEffect,
  perform: () => Promise<Entry | undefined>,
): Promise<Entry | undefined> {
  if (!trace.getActiveSpan()?.isRecording()) return perform();
  if (effect.do === "action") {
    const attributes = {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": effect.name,
      "gen_ai.tool.call.id": effect.key,
    };
    return within(tracer.startSpan(`execute_tool ${effect.name}`, { attributes }), perform, (entry) => ({
      "error.type": entry?.type === "tool.finished" && entry.data.is_error ? "tool_error" : undefined,
    }));
  }
  const span = tracer.startSpan("chat", { kind: SpanKind.CLIENT, attributes: { "gen_ai.operation.name": "chat" } });
  return within(span, perform, (entry) => {
    const attributes = attributesOfModelCall(entry);
    span.updateName(["chat", attributes["gen_ai.request.model"]].join(" ").trim());
    return attributes;
  });
}

function attributesOfModelCall(entry: Entry | undefined): Attributes {
  if (entry?.type !== "model.replied" && entry?.type !== "model.retried" && entry?.type !== "model.failed") return {};
  const [provider, ...model] = entry.data.model.split(":");
  const asked = { "gen_ai.provider.name": provider, "gen_ai.request.model": model.join(":") };
  if (entry.type !== "model.replied") return { ...asked, "error.type": entry.data.error.kind };
  const { usage, cut, calls } = entry.data;
  return {
    ...asked,
    "gen_ai.usage.input_tokens": usage.input_tokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
    "gen_ai.usage.output_tokens": usage.output_tokens,
    "gen_ai.response.finish_reasons": [cut ?? (calls.length > 0 ? "tool_calls" : "stop")],
  };
}

async function within<T>(span: Span, work: () => Promise<T>, describe: (result: T) => Attributes): Promise<T> {
  let attributes: Attributes = { "error.type": "interrupted" };
  try {
    const result = await context.with(trace.setSpan(context.active(), span), work);
    attributes = describe(result);
    return result;
  } finally {
    if (attributes["error.type"]) span.setStatus({ code: SpanStatusCode.ERROR });
    span.setAttributes(attributes).end();
  }
}
