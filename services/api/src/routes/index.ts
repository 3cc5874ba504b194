import type { App, Services } from "../types.ts";
import { chatRoutes } from "./chat.ts";
import { fleetRoutes } from "./fleet.ts";
import { healthRoutes } from "./health.ts";
import { inputRoutes } from "./inputs.ts";
import { providerRoutes } from "./providers.ts";
import { skillRoutes } from "./skills.ts";
import { secretRoutes } from "./secrets.ts";
import { settingsRoutes } from "./settings.ts";
import { spendingRoutes } from "./spending.ts";
import { taskAdminRoutes } from "./task-admin.ts";
import { taskEventRoutes } from "./task-events.ts";
import { taskRoutes } from "./tasks.ts";
import { toolRoutes } from "./tools.ts";
import { credentialRoutes, userRoutes } from "./users.ts";
import { workspaceRoutes } from "./workspace.ts";

export const ROUTES: ((app: App, services: Services) => unknown)[] = [
  // One a line, by name.
  chatRoutes,
  credentialRoutes,
  fleetRoutes,
  healthRoutes,
  inputRoutes,
  providerRoutes,
  secretRoutes,
  settingsRoutes,
  skillRoutes,
  spendingRoutes,
  taskAdminRoutes,
  taskEventRoutes,
  taskRoutes,
  toolRoutes,
  userRoutes,
  workspaceRoutes,
];
