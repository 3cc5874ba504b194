import { type Client, ResponseError } from "@taskherd/contract/client";
import type { Task } from "@taskherd/contract/tasks";
import { EXIT } from "../exit.ts";
import { onSignals } from "../signals.ts";

/** While `work` runs, Ctrl-C aborts its signal, and a second one ends the process. */
export function interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const interrupted = new AbortController();
  const stopListening = onSignals(["SIGINT", "SIGTERM", "SIGHUP"], EXIT.interrupted, () => interrupted.abort());
  return work(interrupted.signal).finally(stopListening);
}

/** The task as it ended, be that by this call or just before it. */
export const cancelIfLive = (client: Client, id: string): Promise<Task> =>
  client.tasks.cancel(id).catch((error: unknown) => {
    if (error instanceof ResponseError && error.status === 409) return client.tasks.get(id);
    throw error;
  });
