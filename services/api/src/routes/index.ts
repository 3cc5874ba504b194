import type { App, Services } from "../types.ts";
import { backupRoutes } from "./backups.ts";
import { chatRoutes } from "./chat.ts";
import { credentialRoutes } from "./credentials.ts";
import { cronjobRoutes } from "./cronjobs.ts";
import { deliveryRoutes } from "./deliveries.ts";
import { eventRoutes } from "./events.ts";
import { fleetRoutes } from "./fleet.ts";
import { healthRoutes } from "./health.ts";
import { inputRoutes } from "./inputs.ts";
import { memoryRoutes } from "./memories.ts";
import { metricRoutes } from "./metrics.ts";
import { providerRoutes } from "./providers.ts";
import { reminderRoutes } from "./reminders.ts";
import { secretRoutes } from "./secrets.ts";
import { settingsRoutes } from "./settings.ts";
import { skillRoutes } from "./skills.ts";
import { spendingRoutes } from "./spending.ts";
import { taskAdminRoutes } from "./task-admin.ts";
import { taskCreateRoutes } from "./task-create.ts";
import { taskEventRoutes } from "./task-events.ts";
import { taskRoutes } from "./tasks.ts";
import { telegramRoutes } from "./telegram.ts";
import { toolRoutes } from "./tools.ts";
import { userRoutes } from "./users.ts";
import { workspaceRoutes } from "./workspace.ts";

export const ROUTES: ((app: App, services: Services) => unknown)[] = [
  // One a line, by name.
  backupRoutes,
  chatRoutes,
  credentialRoutes,
  cronjobRoutes,
  deliveryRoutes,
  eventRoutes,
  fleetRoutes,
  healthRoutes,
  inputRoutes,
  memoryRoutes,
  metricRoutes,
  providerRoutes,
  reminderRoutes,
  secretRoutes,
  settingsRoutes,
  skillRoutes,
  spendingRoutes,
  taskAdminRoutes,
  taskCreateRoutes,
  taskEventRoutes,
  taskRoutes,
  telegramRoutes,
  toolRoutes,
  userRoutes,
  workspaceRoutes,
];
