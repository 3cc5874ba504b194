import { pageOf, pageQuery, idParams as params } from "@taskherd/contract/common";
import { hasEnded, type TaskEvent, taskEvent } from "@taskherd/contract/tasks";
import type { Core } from "@taskherd/core/core";
import { invalid } from "@taskherd/core/errors";
import { getRow, isOverAt, readEvents } from "@taskherd/core/tasks/read";
import type { FastifyReply } from "fastify";
import { z } from "zod";
import { accepts } from "../http.ts";
import { sendList } from "../lists.ts";
import { EVENT_STREAM, EventStream } from "../sse.ts";
import type { App, Services } from "../types.ts";

const STREAM_PAGE = 100;
const ENDING = /^task\.(completed|failed|cancelled)$/;
const querystring = pageQuery.extend({ token: z.string().optional() });

function seqIn(field: string, text: string | string[] | undefined): number {
  if (text === undefined || /^\d{0,9}$/.test(String(text))) return Number(text ?? 0);
  throw invalid(`${field}: expected the seq of an event`);
}

export function taskEventRoutes(app: App, services: Services): void {
  const { core } = services;
  const schema = { params, querystring, response: { 200: pageOf(taskEvent) } };
  app.get("/v1/tasks/:id/events", { schema }, async (request, reply) => {
    const { id, status, seq } = await getRow(core, request.owner, request.params.id);
    if (!accepts(request, EVENT_STREAM))
      return sendList(request, reply, ({ cursor, limit }) => eventPage(core, id, seqIn("cursor", cursor), limit));
    const after = seqIn("Last-Event-ID", request.headers["last-event-id"] ?? request.query.cursor);
    // No content is how a browser's EventSource learns to stop reconnecting.
    if (hasEnded(status) && after >= seq) return reply.code(204 as never).send();
    follow(services, reply, id, after);
    return reply;
  });
}

async function eventPage(
  core: Core,
  id: string,
  after: number,
  limit: number,
): Promise<{ data: TaskEvent[]; next_cursor: string | null }> {
  const events = await readEvents(core, id, after, limit + 1);
  return {
    data: events.slice(0, limit) as TaskEvent[],
    next_cursor: events.length > limit ? String(events[limit - 1]?.seq) : null,
  };
}

/** Streams the journal as it grows, with live events in their place between its entries, until the task ends. */
function follow({ core, watcher, closing }: Services, reply: FastifyReply, id: string, after: number): void {
  let seq = after;
  let reading = false;
  let stale = false;
  /** Live events that follow an entry which has not been sent yet. */
  const held: { after: number; event: Parameters<EventStream["send"]>[0] }[] = [];

  function sendHeld(): void {
    const early = held.findIndex(({ after }) => after > seq);
    for (const { event } of held.splice(0, early < 0 ? held.length : early)) stream.send(event);
  }

  async function catchUp(): Promise<void> {
    stale = true;
    if (reading) return;
    reading = true;
    while (stale && stream.isOpen) {
      stale = false;
      const events = await readEvents(core, id, seq, STREAM_PAGE);
      for (const event of events) {
        stream.send(event);
        seq = event.seq;
        sendHeld();
      }
      const last = events.at(-1);
      // A fork's journal holds the ending of the task that it goes on from, so only the row can tell.
      if (events.length === STREAM_PAGE) stale = true;
      if ((!last || ENDING.test(last.type)) && (await isOverAt(core, id, seq))) stream.close();
      await stream.drained();
    }
    reading = false;
  }

  const look = (): void => void catchUp().catch(() => stream.close());
  const unwatch = watcher.watch(id, (hint) => {
    if (!hint) return look();
    const event = { type: hint.type, at: new Date().toISOString(), data: hint.data };
    held.push({ after: hint.after as number, event });
    sendHeld();
    if (held.length > 0) look();
  });
  const stream = new EventStream(reply, closing, unwatch);
  look();
}
