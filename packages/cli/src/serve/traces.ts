import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { StartupError } from "@taskherd/core/errors";

/** Sends spans where the standard OTEL_ variables say. Returns the way to send the last ones. */
export function exportTraces(version: string): () => Promise<void> {
  const { OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: own, OTEL_EXPORTER_OTLP_PROTOCOL: shared } = process.env;
  const protocol = own || shared || "http/protobuf";
  const Exporter = { "http/protobuf": ProtobufExporter, "http/json": JsonExporter }[protocol];
  if (!Exporter)
    throw new StartupError(`OTEL_EXPORTER_OTLP_PROTOCOL: use http/protobuf or http/json, not "${protocol}".`);
  const service = resourceFromAttributes({ "service.name": "taskherd", "service.version": version });
  const provider = new NodeTracerProvider({
    resource: service.merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new Exporter())],
  });
  provider.register();
  // A collector that is down must not fail a shutdown.
  return () => provider.shutdown().catch(() => {});
}
