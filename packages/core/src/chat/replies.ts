import type { Tx } from "../core.ts";
import type { TaskRow } from "../db/schema/tasks.ts";
import { getRow } from "../tasks/read.ts";
import { relayReply } from "../telegram/relay.ts";
import { filesSentBy } from "./files.ts";
import { type NewMessage, storeMessage } from "./messages.ts";
import { originOfTurn, type TurnOrigin } from "./turns.ts";

type Said = Pick<NewMessage, "role" | "content" | "metadata">;

/** Runs in the transaction in which a turn pauses or ends, so whoever sees the turn's end also finds its reply. */
export async function storeReply(tx: Tx, turn: TaskRow): Promise<void> {
  if (turn.status === "cancelled" || !turn.session_id) return;
  const { id: task_id, user_id, session_id } = turn;
  const origin = originOfTurn((await getRow(tx, { id: user_id }, task_id)).spec);
  const files = turn.pending ? [] : await filesSentBy(tx, turn);
  const message = { ...wordsOf(turn, origin), user_id, session_id, task_id, files, source: origin.source };
  await relayReply(tx, await storeMessage(tx, message), origin);
}

function wordsOf({ id: task_id, pending, result, error_code, error_message }: TaskRow, { reply }: TurnOrigin): Said {
  if (pending) {
    const content = pending.question ?? `Waiting for your approval to call ${pending.tool}.`;
    return { role: "system", content, metadata: { type: "turn_paused", task_id, pending } };
  }
  if (error_code === null) return { role: "assistant", content: result ?? "", metadata: reply };
  const metadata = { type: "turn_failed", task_id, error_code };
  return { role: "system", content: `The reply failed: ${error_message}`, metadata };
}
