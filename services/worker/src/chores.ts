import { expireFiles } from "@taskherd/core/chat/files";
import { chatChannel } from "@taskherd/core/chat/notices";
import { expireSessions } from "@taskherd/core/chat/sessions";
import { postStatusUpdates } from "@taskherd/core/chat/status-updates";
import type { Chore } from "@taskherd/core/chore";
import { forgetWorkers } from "@taskherd/core/fleet/heartbeat";
import { extractFacts } from "@taskherd/core/memory/extraction";
import { pruneDeliveries } from "@taskherd/core/outbox/deliveries";
import { localChore } from "@taskherd/core/outbox/local";
import { remoteChore } from "@taskherd/core/outbox/remote";
import { webhookChannel } from "@taskherd/core/outbox/webhook";
import { openProviderGates } from "@taskherd/core/providers/gate";
import { fireCronjobs } from "@taskherd/core/schedules/fire";
import { fireReminders } from "@taskherd/core/schedules/reminders";
import { indexForSearch } from "@taskherd/core/search/indexer";
import { dropUnsearchedTasks } from "@taskherd/core/search/searchers";
import { forgetAccounts } from "@taskherd/core/spending/forget";
import { expireTasks } from "@taskherd/core/tasks/retention";
import { tidyTaskSearch } from "@taskherd/core/tasks/tidy-search";
import { wakeDueTasks } from "@taskherd/core/tasks/wake";
import { dropExpiredTokens } from "@taskherd/core/users/read-tokens";
import { telegramChannel } from "./telegram/channel.ts";
import { pollTelegram } from "./telegram/poller.ts";

const upkeep: Chore = { name: "upkeep", everyMs: 30_000, run: async ({ database }) => database.backend.upkeep?.() };

export const CHORES: Chore[] = [
  wakeDueTasks,
  fireCronjobs,
  fireReminders,
  remoteChore(webhookChannel),
  pruneDeliveries,
  openProviderGates,
  expireTasks,
  tidyTaskSearch,
  localChore(chatChannel),
  postStatusUpdates,
  expireSessions,
  expireFiles,
  extractFacts,
  indexForSearch,
  dropUnsearchedTasks,
  forgetAccounts,
  pollTelegram,
  remoteChore(telegramChannel),
  forgetWorkers,
  dropExpiredTokens,
  upkeep,
];
