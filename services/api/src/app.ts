import swagger from "@fastify/swagger";
import { context, propagation, ROOT_CONTEXT } from "@opentelemetry/api";
import { LIMITS } from "@taskherd/contract/limits";
import type { Core } from "@taskherd/core/core";
import { notFound } from "@taskherd/core/errors";
import { addFleetGauges } from "@taskherd/core/fleet/gauges";
import { TaskWatcher } from "@taskherd/core/tasks/watch";
import type { Registry } from "@taskherd/tools/registry/registry";
import Fastify from "fastify";
import { jsonSchemaTransform, type ZodTypeProvider } from "fastify-type-provider-zod";
import { requireKeys } from "./auth.ts";
import { allowOrigins } from "./cors.ts";
import { dashboardRoutes } from "./dashboard.ts";
import { errorSender } from "./errors.ts";
import { readInput } from "./input.ts";
import { ROUTES } from "./routes/index.ts";
import type { App, Services } from "./types.ts";

export interface ApiOptions {
  /** Where the built dashboard is. */
  dashboardFolder: string;
  corsOrigins: string[];
  environment: Services["environment"];
}

const MAX_PARAMETER_LENGTH = 4096;

export async function buildApi(core: Core, registry: Registry, options: ApiOptions): Promise<App> {
  const sendError = errorSender(core.log);
  const app: App = Fastify({
    bodyLimit: LIMITS.bodyBytes,
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: MAX_PARAMETER_LENGTH },
    frameworkErrors: sendError,
    // Requests that arrive on open connections are still served, and told to close them.
    return503OnClosing: false,
  }).withTypeProvider<ZodTypeProvider>();
  const closing = new AbortController();
  const services: Services = {
    core,
    registry,
    watcher: new TaskWatcher(core),
    closing: closing.signal,
    environment: options.environment,
  };
  app.addHook("preClose", async () => closing.abort());

  readInput(app);
  // Response schemas are for the OpenAPI document and the compiler. Views are built field by field.
  app.setSerializerCompiler(() => (data) => JSON.stringify(data));
  app.setErrorHandler(sendError);
  app.setNotFoundHandler(async ({ method, url }) => {
    throw notFound(`There is no route ${method} ${url.split("?")[0]}. /openapi.json lists them.`);
  });
  await allowOrigins(app, options.corsOrigins);
  requireKeys(app, core);
  app.addHook("preHandler", ({ headers }, _reply, done) =>
    headers.traceparent ? context.with(propagation.extract(ROOT_CONTEXT, headers), done) : done(),
  );
  addFleetGauges(core);

  await app.register(swagger, {
    transform: jsonSchemaTransform,
    openapi: {
      openapi: "3.1.0",
      info: { title: "taskherd", version: core.options.version },
      components: { securitySchemes: { key: { type: "http", scheme: "bearer" } } },
      security: [{ key: [] }],
    },
  });
  app.get("/openapi.json", { config: { access: "open" }, schema: { hide: true } }, async () => app.swagger());
  for (const addRoutes of ROUTES) await addRoutes(app, services);
  await dashboardRoutes(app, options.dashboardFolder);
  return app;
}
