import { databaseNow } from "@taskherd/core/clock";
import type { App, Services } from "../types.ts";

const OK = { status: "ok" };

export function healthRoutes(app: App, { core }: Pick<Services, "core">): void {
  const open = { config: { access: "open" }, schema: { security: [] } } as const;
  app.get("/healthz", open, async () => OK);
  app.get("/readyz", open, () => databaseNow(core).then(() => OK));
}
