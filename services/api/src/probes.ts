import type { Core } from "@taskherd/core/core";
import Fastify from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import { requireKeys } from "./auth.ts";
import { errorSender } from "./errors.ts";
import { healthRoutes } from "./routes/health.ts";
import { metricRoutes } from "./routes/metrics.ts";
import type { App } from "./types.ts";

/** What a worker serves: health and metrics. */
export function buildProbes(core: Core): App {
  const app: App = Fastify().withTypeProvider<ZodTypeProvider>();
  app.setErrorHandler(errorSender(core.log));
  requireKeys(app, core);
  healthRoutes(app, { core });
  metricRoutes(app, { core });
  return app;
}
