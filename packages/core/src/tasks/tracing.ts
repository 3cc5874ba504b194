import { type Context, context, propagation, ROOT_CONTEXT, SpanKind, trace } from "@opentelemetry/api";
import type { JsonObject } from "@taskherd/contract/json";
import type { TaskSpec } from "@taskherd/engine/journal";

export const tracer = trace.getTracer("taskherd");

/** Marks a task's creation in the current trace. Its claims join that span, whichever workers they run on. */
export function withTrace(internal: JsonObject | undefined, taskId: string): JsonObject | undefined {
  const span = tracer.startSpan("create_task", { kind: SpanKind.PRODUCER, attributes: { "taskherd.task.id": taskId } });
  const headers: Record<string, string> = {};
  propagation.inject(trace.setSpan(context.active(), span), headers);
  span.end();
  // A fork has its forerunner's, which would put it in the wrong trace.
  return headers.traceparent || internal?.traceparent
    ? { ...internal, traceparent: headers.traceparent ?? null }
    : internal;
}

export function traceOf({ internal }: TaskSpec): Context {
  return internal?.traceparent
    ? propagation.extract(ROOT_CONTEXT, { traceparent: internal.traceparent })
    : ROOT_CONTEXT;
}
