import { type Client, ResponseError } from "@taskherd/contract/client";
import type { Task } from "@taskherd/contract/tasks";
import { EXIT } from "../exit.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** npm passes on a Ctrl-C that the terminal has already delivered. */
const ECHO_MS = 500;

/** While `work` runs, Ctrl-C aborts its signal, and a second one ends the process. */
export async function interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const interrupted = new AbortController();
  let firstAt = 0;
  const onSignal = (): void => {
    if (!interrupted.signal.aborted) firstAt = performance.now();
    else if (performance.now() - firstAt > ECHO_MS) process.exit(EXIT.interrupted);
    interrupted.abort();
  };
  for (const name of SIGNALS) process.on(name, onSignal);
  try {
    return await work(interrupted.signal);
  } finally {
    for (const name of SIGNALS) process.off(name, onSignal);
  }
}

/** The task as it ended, be that by this call or just before it. */
export const cancelIfLive = (client: Client, id: string): Promise<Task> =>
  client.tasks.cancel(id).catch((error: unknown) => {
    if (error instanceof ResponseError && error.status === 409) return client.tasks.get(id);
    throw error;
  });
