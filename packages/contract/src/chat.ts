/**
 * POST /v1/chat                    chatInput → 201 chatTurn
 * GET  /v1/sessions                → page of session
 * GET  /v1/sessions/:id/messages   → page of message, newest first
 * POST /v1/sessions/:id/end        → session
 * GET  /v1/files/:id               → the bytes of a storedFile
 *
 * A turn is a task: its events stream the reply, and cancelling it stops the reply.
 */
import { z } from "zod";
import { timestamp } from "./common.ts";
import { nonBlank } from "./fields.ts";
import { jsonObject } from "./json.ts";

export const chatInput = z.strictObject({
  message: nonBlank,
  session_id: z.string().optional().describe("Default: the open session, or a new one"),
});
export type ChatInput = z.infer<typeof chatInput>;

export const chatTurn = z.object({ session_id: z.string(), task_id: z.string() });
export type ChatTurn = z.infer<typeof chatTurn>;

export const session = z.object({
  id: z.string(),
  user_id: z.string(),
  source: z.enum(["web", "telegram"]),
  title: z.string().describe("The start of its first message"),
  created_at: timestamp,
  last_message_at: timestamp,
  ended_at: timestamp.nullable(),
});
export type Session = z.infer<typeof session>;

export const storedFile = z.object({
  id: z.string(),
  name: z.string(),
  mime_type: z.string(),
  size: z.int(),
  kind: z.enum(["image", "file"]),
  url_path: z.string(),
  caption: z.string().optional(),
});
export type StoredFile = z.infer<typeof storedFile>;

export const message = z.object({
  id: z.string(),
  session_id: z.string(),
  task_id: z.string().nullable().describe("The turn that a user's message started, or that gave this reply"),
  role: z.enum(["user", "assistant", "tool", "system"]),
  content: z.string(),
  files: z.array(storedFile),
  metadata: jsonObject.describe("A system message has a type, such as task_result, and may have a task_id"),
  created_at: timestamp,
});
export type Message = z.infer<typeof message>;
