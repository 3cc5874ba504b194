import type { Tx } from "../core.ts";
import type { MessageRow } from "../db/schema/chat.ts";

// Web clients read messages from their session. These pass them on to the other channels, in the same transaction.

/** What a turn said: its reply, its failure, or what it waits for. It belongs on the channel that `source` names. */
export async function relayReply(_tx: Tx, _message: MessageRow): Promise<void> {}

/** A system message that no turn wrote. If it has a `task_id`, that turn is about to retell it. */
export async function relayNotice(_tx: Tx, _message: MessageRow): Promise<void> {}
