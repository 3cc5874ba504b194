import type { Reminder } from "@taskherd/contract/schedules";
import type { Task } from "@taskherd/contract/tasks";
import { toJson } from "@taskherd/engine/storable";
import type { Tx } from "../core.ts";
import { newId, statement } from "../db/sql.ts";
import { type ChannelName, choreOf } from "./channel.ts";

export interface Outgoing {
  user_id: string;
  channel: ChannelName;
  type: string;
  /** Shown by the API, so never a secret. */
  target?: string;
  task_id?: string;
  /** Rows that share a receiver. Only remote channels have lanes. */
  lane?: string;
  payload: unknown;
}

export interface CronjobMessage {
  cronjob_id: string;
  user_id: string;
  name: string;
  message: string;
  slot: string;
}

/** What an owner is told of. It is the payload of a `chat` row, and the heart of a webhook's body. */
export type Notice =
  | { type: "task.paused" | "task.completed" | "task.failed" | "task.cancelled"; data: Task }
  | { type: "reminder.due"; data: Reminder }
  | { type: "cronjob.message"; data: CronjobMessage };

const INSERT = statement(
  "insert_deliveries",
  `insert into deliveries (id, user_id, channel, type, target, task_id, lane, payload, bytes)
  select id, user_id, channel, type, target, task_id, coalesce(lane, ''), payload, coalesce(octet_length(payload::text), 0)
  from json_to_recordset($1) as r(id uuid, user_id uuid, channel text, type text, target text, task_id uuid, lane text, payload json)`,
);

/** Writes the rows, in this order, with the change that they tell of. */
export async function enqueue(tx: Tx, rows: readonly Outgoing[]): Promise<void> {
  if (rows.length === 0) return;
  await tx.run(INSERT, [toJson(rows.map((row) => ({ ...row, id: newId() })))]);
  tx.afterCommit(() => {
    for (const channel of new Set(rows.map((row) => row.channel))) tx.wakeups.setAlarm(choreOf(channel), 0);
  });
}

export const toChat = (notice: Notice): Outgoing => ({
  user_id: notice.data.user_id,
  channel: "chat",
  type: notice.type,
  task_id: notice.type === "reminder.due" || notice.type === "cronjob.message" ? undefined : notice.data.id,
  payload: notice,
});
