import { EventEmitter, once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  raw: string;
  // biome-ignore lint/suspicious/noExplicitAny: tests look at whatever was sent
  body: any;
  /** `Date.now()` when it had arrived. */
  at: number;
}

/** A webhook receiver on loopback. Put `host` into TASKHERD_ALLOW_HOSTS. */
export class Receiver {
  requests: Received[] = [];
  host = "";
  url = "";
  answer: (request: Received, response: ServerResponse) => unknown = (_, response) => response.end();
  #events = new EventEmitter().setMaxListeners(0);
  #server = createServer((request, response) =>
    text(request).then(
      (raw) => {
        const received = { path: request.url, headers: request.headers, raw, body: JSON.parse(raw), at: Date.now() };
        this.requests.push(received);
        this.answer(received, response);
        this.#events.emit("request");
      },
      () => response.destroy(),
    ),
  );

  static async start() {
    const receiver = new Receiver();
    await once(receiver.#server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
    receiver.host = `127.0.0.1:${(receiver.#server.address() as AddressInfo).port}`;
    receiver.url = `http://${receiver.host}`;
    return receiver;
  }

  /** The request with this index, or the first that matches, whether it has come already or is still to come. */
  async request(which: number | ((request: Received) => unknown) = 0): Promise<Received> {
    for (;;) {
      const found = typeof which === "number" ? this.requests[which] : this.requests.find(which);
      if (found) return found;
      await once(this.#events, "request");
    }
  }

  stop() {
    this.#server.close().closeAllConnections();
  }
}
