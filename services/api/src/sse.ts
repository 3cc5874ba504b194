import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { FastifyReply } from "fastify";
import { onceOver } from "./http.ts";

export const EVENT_STREAM = "text/event-stream";

const KEEP_ALIVE_MS = 15_000;
/** A client that is this far behind is dropped. It can reconnect. */
const MAX_BUFFERED_BYTES = 32 * 1024 * 1024;

/** A response of server-sent events. */
export class EventStream {
  readonly #response: ServerResponse;

  /** `onClose` is called once, whoever closes it. */
  constructor(reply: FastifyReply, closing: AbortSignal, onClose: () => void) {
    this.#response = reply.hijack().raw;
    const headers = {
      "content-type": EVENT_STREAM,
      "cache-control": "no-store, no-transform",
      "x-accel-buffering": "no",
    };
    this.#response.writeHead(200, { ...(reply.getHeaders() as OutgoingHttpHeaders), ...headers });
    this.#write(": open\n\n");
    const keepAlive = setInterval(() => this.#write(": alive\n\n"), KEEP_ALIVE_MS);
    onceOver(reply, closing, () => {
      clearInterval(keepAlive);
      this.close();
      onClose();
    });
  }

  get isOpen(): boolean {
    return !this.#response.writableEnded && !this.#response.destroyed;
  }

  send(event: { type: string; seq?: number; at: string; data: unknown }): void {
    const id = event.seq === undefined ? "" : `id: ${event.seq}\n`;
    this.#write(`${id}event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  }

  /** Resolves when the client has caught up, or has gone. */
  async drained(): Promise<void> {
    const response = this.#response;
    if (!response.writableNeedDrain || !this.isOpen) return;
    await new Promise<void>((resolve) => {
      const done = (): void => resolve(void response.off("drain", done).off("close", done));
      response.on("drain", done).on("close", done);
    });
  }

  close(): void {
    if (this.isOpen) this.#response.end();
  }

  #write(text: string): void {
    if (this.#response.writableLength > MAX_BUFFERED_BYTES) this.#response.destroy();
    else if (this.isOpen) this.#response.write(text);
  }
}
