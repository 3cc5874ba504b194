import type { Tx } from "../core.ts";
import type { LockedTask } from "../tasks/locked.ts";

/** Called, in the transaction that saves them, with the tasks marked `notifies` that have just paused or ended. */
export async function writeTaskNotices(_tx: Tx, _tasks: LockedTask[]): Promise<void> {}
