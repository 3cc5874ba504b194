import type { Tx } from "../core.ts";
import { hasFunds } from "../spending/verdict.ts";
import { type LockedTask, lockTasks, lockUsers } from "./locked.ts";
import { type Gate, permitOfGate } from "./permits.ts";
import { saveTasks } from "./save.ts";

const MAX_PAGE = 1000;

/** Lets tasks through each of these gates, if it is open. */
export async function recheckGates(tx: Tx, gates: readonly Gate[]): Promise<void> {
  const counted = new Map<string, Gate & { times: number }>();
  for (const gate of gates) {
    const name = `${gate.user_id} ${gate.gate}`;
    counted.set(name, { ...gate, times: (counted.get(name)?.times ?? 0) + 1 });
  }
  for (const gate of counted.values()) {
    if (permitOfGate(gate.gate) !== undefined) await openGate(tx, gate, gate.times + 1);
    else if (await hasFunds(tx, gate)) await openGate(tx, gate);
  }
}

/** Wakes the tasks at a gate, in order, until none is left or one is turned back for want of that permit. */
export async function openGate(tx: Tx, { user_id, gate }: Gate, firstPage = MAX_PAGE): Promise<void> {
  await lockUsers(tx, [user_id]);
  const waiting = tx.planned
    .selectFrom("tasks")
    .select(["id", "user_id"])
    .where("user_id", "=", user_id)
    .where("gate", "=", gate);
  for (let size = firstPage; ; size = Math.min(2 * size, MAX_PAGE)) {
    const page = await waiting.orderBy("priority", "desc").orderBy("id").limit(size).execute();
    const tasks = await letThrough(tx, gate, page);
    if (page.length < size || tasks.some(({ row }) => row.gate === gate)) return;
  }
}

/** Wakes those of these tasks that still wait at the gate. */
export async function letThrough(
  tx: Tx,
  gate: string,
  chosen: { id: string; user_id: string }[],
): Promise<LockedTask[]> {
  const tasks = (await lockTasks(tx, chosen)).filter(({ row }) => row.gate === gate);
  tasks.sort((a, b) => b.row.priority - a.row.priority);
  for (const task of tasks) {
    task.endWaits(({ on }) => "gate" in on && on.gate === gate);
    task.requeue();
  }
  await saveTasks(tx, tasks);
  return tasks;
}
