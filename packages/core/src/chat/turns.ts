import type { ChatInput, ChatTurn, StoredFile } from "@taskherd/contract/chat";
import type { JsonObject } from "@taskherd/contract/json";
import type { TaskStatus } from "@taskherd/contract/tasks";
import { SUPERSEDED } from "@taskherd/engine/agent/turn";
import type { TaskSpec } from "@taskherd/engine/journal";
import { sql } from "kysely";
import type { Tx } from "../core.ts";
import type { ChatSource, SessionRow } from "../db/schema/chat.ts";
import type { TaskRow } from "../db/schema/tasks.ts";
import { conflict } from "../errors.ts";
import type { Owner } from "../owner.ts";
import { checkSize } from "../tasks/checks.ts";
import { cancelTasks, resumeTask } from "../tasks/control.ts";
import { storeTasks } from "../tasks/create.ts";
import { draftTask } from "../tasks/draft.ts";
import { lockTasks, lockUsers } from "../tasks/locked.ts";
import type { Address } from "../telegram/outgoing.ts";
import { storeMessage } from "./messages.ts";
import { beginSession, getSession, lockOpenSession } from "./sessions.ts";

/** What a turn keeps in its spec. */
export type TurnOrigin = {
  /** The channel that it answers on. */
  source: ChatSource;
  /** On Telegram, the chat that gets the reply. */
  address?: Address;
  /** The metadata of its reply, if it answers a notice and not the user. */
  reply?: JsonObject;
};

export const originOfTurn = ({ internal }: TaskSpec): TurnOrigin => (internal ?? { source: "web" }) as TurnOrigin;

export interface UserMessage extends ChatInput {
  source: ChatSource;
  address?: Address;
  /** What the model reads, if that is more than the message: a quoted text, or the paths of attachments. */
  prompt?: string;
  model?: string;
  files?: StoredFile[];
  metadata?: JsonObject;
  /** The id that the message gets. */
  id?: string;
}

/** Stores the message and starts the turn that answers it, once the session's earlier turns have ended. */
export async function sendMessage(tx: Tx, owner: Owner, input: UserMessage): Promise<ChatTurn> {
  const { message: content, prompt = content, model, source, address, session_id: _, ...rest } = input;
  checkSize("message", content);
  const session = await sessionFor(tx, owner.id, input);
  await refuseApprovals(tx, owner);
  const task_id = await startTurn(tx, session, { prompt, model }, address ? { source, address } : { source });
  const turn = { session_id: session.id, task_id };
  await storeMessage(tx, { ...rest, ...turn, user_id: owner.id, role: "user", source, content });
  return turn;
}

export async function startTurn(
  tx: Tx,
  session: SessionRow,
  input: { prompt: string; model?: string },
  origin: TurnOrigin,
): Promise<string> {
  const draft = await draftTask(tx, session.user_id, input, {
    kind: "chat",
    session_id: session.id,
    notifies: true,
    permits: [{ key: `chat:${session.id}`, limit: 1, keptWhileWaiting: true }],
    internal: origin,
  });
  await storeTasks(tx, [draft]);
  return draft.row.id;
}

/** Cancels the turn that is under way and those that wait behind it, and counts them. Tasks that they started go on. */
export async function stopTurns(tx: Tx, owner: Owner): Promise<number> {
  await lockUsers(tx, [owner.id]);
  const turns = await lockTasks(tx, await turnsOf(tx, owner, ["queued", "running", "waiting", "paused"]));
  await cancelTasks(tx, turns);
  return turns.length;
}

async function sessionFor(tx: Tx, userId: string, { session_id, source }: UserMessage): Promise<SessionRow> {
  const open = await lockOpenSession(tx, userId);
  if (session_id === undefined) return open ?? beginSession(tx, userId, source);
  const named = await getSession(tx, { id: userId }, session_id);
  if (named.ended_at) throw conflict("session_id: that session has ended. Leave it out to begin a new one.");
  return named;
}

async function refuseApprovals(tx: Tx, { id, caller = { id, admin: false } }: Owner): Promise<void> {
  for (const turn of await turnsOf(tx, { id }, ["paused"])) {
    if (turn.pending?.kind === "approval")
      await resumeTask(tx, { id, caller }, turn.id, { approve: false, message: SUPERSEDED });
  }
}

function turnsOf(tx: Tx, owner: Owner, statuses: TaskStatus[]): Promise<Pick<TaskRow, "id" | "user_id" | "pending">[]> {
  return tx.planned
    .selectFrom("tasks")
    .select(["id", "user_id", "pending"])
    .where("user_id", "=", owner.id)
    .where("kind", "=", sql.lit("chat"))
    .where("finished_at", "is", null)
    .where("status", "in", statuses)
    .execute();
}
