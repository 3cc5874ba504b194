import type { Core } from "./core.ts";

/** Background work that every worker does. There is no leader, so it must be safe beside copies of itself. */
export interface Chore {
  /** `core.wakeups.setAlarm(name, ms)` has one worker run it sooner. */
  name: string;
  everyMs: number;
  /** May give the milliseconds until there is more to do. */
  // biome-ignore lint/suspicious/noConfusingVoidType: most chores return nothing
  run(core: Core, stop: AbortSignal): Promise<number | null | void>;
  /** After its last run, waits for work that it left going. */
  drain?(core: Core): Promise<void>;
}
