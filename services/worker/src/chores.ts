import type { Chore } from "@taskherd/core/chore";
import { forgetWorkers } from "@taskherd/core/fleet/heartbeat";
import { expireTasks } from "@taskherd/core/tasks/retention";
import { wakeDueTasks } from "@taskherd/core/tasks/wake";

const upkeep: Chore = { name: "upkeep", everyMs: 30_000, run: async ({ database }) => database.backend.upkeep?.() };

export const CHORES: Chore[] = [wakeDueTasks, expireTasks, forgetWorkers, upkeep];
