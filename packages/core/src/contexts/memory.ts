import type { JsonObject } from "@taskherd/contract/json";
import type { Wait } from "@taskherd/engine/journal";
import { toJson } from "@taskherd/engine/storable";
import type { Core, Tx } from "../core.ts";
import { statement } from "../db/sql.ts";
import type { Held } from "../tasks/claim.ts";
import { ClaimLost } from "../tasks/commit.ts";
import { recheckGates } from "../tasks/gates.ts";
import { lockTasks } from "../tasks/locked.ts";
import { CALL_PERMIT, freePermit, gateOfPermit, tryPermit } from "../tasks/permits.ts";

const READ = statement<{ memory: JsonObject }>(
  "read_context",
  "select memory from contexts where user_id = $1 and id = $2",
);
const CREATE = statement("create_context", "insert into contexts values ($1, $2, $3) on conflict do nothing");
const SAVE = statement("save_context", "update contexts set memory = $3 where user_id = $1 and id = $2");

const permitOf = (contextId: string): string => CALL_PERMIT + contextId;

export const readMemory = async (core: Core, userId: string, id: string): Promise<JsonObject | undefined> =>
  (await core.run(READ, [userId, id]))[0]?.memory;

/** Does nothing if another task was first. */
export async function createMemory(core: Core, userId: string, id: string, memory: JsonObject): Promise<void> {
  await core.run(CREATE, [userId, id, toJson(memory)]);
}

/** Takes the context's key and gives its memory, unless another task holds the key. Throws `ClaimLost`. */
export async function takeMemory(tx: Tx, task: Held, id: string): Promise<JsonObject | undefined> {
  const [locked] = await lockTasks(tx, [task]);
  if (locked?.row.epoch !== task.epoch) throw new ClaimLost();
  return (await tryPermit(tx, task, permitOf(id))) ? readMemory(tx, task.user_id, id) : undefined;
}

/** Only for the holder of the key. */
export async function saveMemory(tx: Tx, task: Held, id: string, memory: JsonObject): Promise<void> {
  await tx.run(SAVE, [task.user_id, id, toJson(memory)]);
}

export async function passMemoryOn(tx: Tx, task: Held, id: string): Promise<void> {
  await recheckGates(tx, await freePermit(tx, task.id, permitOf(id)));
}

export const waitForMemory = (id: string): Wait => ({
  kind: "concurrency",
  gate: gateOfPermit(permitOf(id)),
  detail: `its turn at the context "${id}"`,
});
