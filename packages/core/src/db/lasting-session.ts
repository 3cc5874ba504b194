import { setTimeout as sleep } from "node:timers/promises";
import type { Backend, Session } from "./backend.ts";

const RETRY_MS = 250;

/** Keeps a session of its own in use until `signal` aborts: whenever `use` fails, it connects and starts it again. */
export async function keepSession(
  backend: Backend,
  signal: AbortSignal,
  use: (session: Session) => Promise<void>,
  onTrouble: (error: unknown) => void,
): Promise<void> {
  while (!signal.aborted) {
    let session: Session | undefined;
    try {
      session = await backend.openSession();
      await use(session);
    } catch (error) {
      if (!signal.aborted) onTrouble(error);
    }
    // Not awaited: a connection that has gone silent may never confirm.
    session?.end().catch(() => {});
    await pause(RETRY_MS, signal);
  }
}

/** Sleeps, but no longer than until `signal` aborts. */
export const pause = (ms: number, signal?: AbortSignal): Promise<void> =>
  sleep(ms, undefined, { signal }).catch(() => {});
