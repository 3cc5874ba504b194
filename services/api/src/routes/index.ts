import type { App, Services } from "../types.ts";
import { chatRoutes } from "./chat.ts";
import { fleetRoutes } from "./fleet.ts";
import { healthRoutes } from "./health.ts";
import { providerRoutes } from "./providers.ts";
import { skillRoutes } from "./skills.ts";
import { spendingRoutes } from "./spending.ts";
import { taskAdminRoutes } from "./task-admin.ts";
import { taskEventRoutes } from "./task-events.ts";
import { taskRoutes } from "./tasks.ts";
import { toolRoutes } from "./tools.ts";

export const ROUTES: ((app: App, services: Services) => unknown)[] = [
  // One a line, by name.
  chatRoutes,
  fleetRoutes,
  healthRoutes,
  taskAdminRoutes,
  providerRoutes,
  skillRoutes,
  spendingRoutes,
  taskEventRoutes,
  taskRoutes,
  toolRoutes,
];
