import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { Arrivals } from "./arrivals.ts";
import { NO_IDLE_CLOSE } from "./servers.ts";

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
export class Receiver extends Arrivals<Received> {
  host = "";
  url = "";
  answer: (request: Received, response: ServerResponse) => unknown = (_, response) => response.end();
  #server = createServer(NO_IDLE_CLOSE, (request, response) =>
    text(request).then(
      (raw) => {
        const received = { path: request.url, headers: request.headers, raw, body: JSON.parse(raw), at: Date.now() };
        this.record(received);
        this.answer(received, response);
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

  stop() {
    this.#server.close().closeAllConnections();
  }
}
