/**
 * GET /v1/events   → server-sent userEvent, each with its type as the event's name
 *
 * The stream is live only. After a gap, read the lists again.
 */
import { z } from "zod";
import { message } from "./chat.ts";
import { type PageQuery, timestamp } from "./common.ts";
import { reminder } from "./schedules.ts";
import { task } from "./tasks.ts";

export type UserEventQuery = Pick<PageQuery, "user_id">;

const eventOf = <Type extends string, Data extends z.ZodType>(type: Type, data: Data) =>
  z.object({ type: z.literal(type), at: timestamp, data });

export const userEvent = z.discriminatedUnion("type", [
  eventOf("task.changed", task.pick({ id: true, status: true })),
  eventOf("chat.message", message),
  eventOf("reminder.due", reminder),
]);
export type UserEvent = z.infer<typeof userEvent>;
