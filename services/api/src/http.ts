import { idempotencyKey } from "@taskherd/contract/tasks";
import type { Created } from "@taskherd/core/db/idempotency";
import { invalid } from "@taskherd/core/errors";
import type { FastifyReply, FastifyRequest } from "fastify";

export const accepts = (request: FastifyRequest, type: string): boolean =>
  request.headers.accept?.toLowerCase().includes(type) ?? false;

/** 201, or 200 for the repeat of an idempotency key. */
export function sendCreated<T>(reply: FastifyReply, { value, created }: Created<T>): T {
  reply.code(created ? 201 : 200);
  return value;
}

export function idempotencyKeyOf({ headers }: FastifyRequest): string | undefined {
  const key = headers["idempotency-key"];
  if (key === undefined || idempotencyKey.safeParse(key).success) return key as string | undefined;
  throw invalid("Idempotency-Key: use 1 to 255 characters");
}

/** The third argument of `createOnce`. */
export const idempotencyOf = (request: FastifyRequest): { userId: string; key: string | undefined; body: unknown } => ({
  userId: request.owner.id,
  key: idempotencyKeyOf(request),
  body: [request.params, request.body],
});

/** Calls `end` once, when the client has gone or the server closes. */
export function onceOver(reply: FastifyReply, closing: AbortSignal, end: () => void): void {
  const held = heldRequests(closing);
  const over = (): void => void (held.delete(over) && end());
  held.add(over);
  reply.raw.once("close", over);
  if (closing.aborted || reply.raw.destroyed) queueMicrotask(over);
}

const heldBySignal = new WeakMap<AbortSignal, Set<() => void>>();

/** One listener for them all, since adding one to a signal takes time in proportion to those it has. */
function heldRequests(closing: AbortSignal): Set<() => void> {
  const known = heldBySignal.get(closing);
  if (known) return known;
  const held = new Set<() => void>();
  heldBySignal.set(closing, held);
  closing.addEventListener("abort", () => {
    for (const over of held) over();
  });
  return held;
}
