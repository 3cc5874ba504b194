/**
 * GET  /v1/deliveries             deliveryListQuery → page of delivery
 * POST /v1/deliveries/:id/retry   → delivery
 * GET  /v1/webhook-secret         → webhookSecret
 */
import { z } from "zod";
import { pageQuery, timestamp } from "./common.ts";

const channel = z.enum(["webhook", "chat", "telegram"]);
const status = z.enum(["pending", "delivered", "failed"]);

export const delivery = z.object({
  id: z.string(),
  user_id: z.string(),
  channel,
  type: z.string().describe("What it tells of, such as task.completed"),
  target: z.string().nullable().describe("A webhook's URL"),
  task_id: z.string().nullable(),
  status,
  attempts: z.int(),
  last_error: z.string().nullable(),
  next_attempt_at: timestamp.nullable(),
  created_at: timestamp,
});
export type Delivery = z.infer<typeof delivery>;

export const deliveryListQuery = pageQuery.extend(z.object({ channel, status, task_id: z.string() }).partial().shape);
export type DeliveryListQuery = z.infer<typeof deliveryListQuery>;

export const webhookSecret = z.object({ secret: z.string() });
export type WebhookSecret = z.infer<typeof webhookSecret>;
