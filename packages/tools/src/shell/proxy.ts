import { once } from "node:events";
import { chmod } from "node:fs/promises";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { portOf } from "@taskherd/core/net/addresses";
import type { AddressGuard } from "@taskherd/core/net/guard";

export interface EgressProxy {
  /** Why connections were not made, since programs report only that the proxy failed. */
  failures: Set<string>;
  close(): void;
}

const MAX_CONNECTIONS = 128;
const MAX_FAILURES = 5;
const BAD_GATEWAY = "HTTP/1.1 502 Bad Gateway\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

/** A command's only way out of the sandbox: an HTTP proxy on a unix socket, which connects through the guard. */
export async function startProxy(socketPath: string, guard: AddressGuard): Promise<EgressProxy> {
  const failures = new Set<string>();
  const sockets = new Set<Duplex>();
  const track = (socket: Duplex): void => {
    sockets.add(socket);
    socket.on("error", () => socket.destroy()).on("close", () => sockets.delete(socket));
  };

  const dial = async (target: string, client: Duplex): Promise<[Socket, URL]> => {
    const url = new URL(target);
    const upstream = guard.connect(url.hostname, portOf(url));
    track(upstream);
    if (sockets.size > 2 * MAX_CONNECTIONS) upstream.destroy(new Error("The command has too many open connections."));
    const abandon = (): unknown => upstream.destroy();
    client.once("close", abandon);
    upstream.once("close", () => client.off("close", abandon));
    await once(upstream, "connect");
    return [upstream, url];
  };
  const note = (error: NodeJS.ErrnoException): void => {
    if (failures.size < MAX_FAILURES) failures.add((error.message || String(error.code)).slice(0, 200));
  };

  const forward = async (incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
    const [upstream, url] = await dial(incoming.url ?? "", incoming.socket);
    const { "proxy-connection": _, ...headers } = incoming.headers;
    const outgoing = request(url, { method: incoming.method, headers, createConnection: () => upstream });
    incoming.pipe(outgoing.on("error", () => response.destroy()));
    const [answer] = (await once(outgoing, "response")) as [IncomingMessage];
    pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.rawHeaders), () => upstream.destroy());
  };
  const tunnel = async (incoming: IncomingMessage, client: Duplex, head: Buffer): Promise<void> => {
    const [upstream] = await dial(`http://${incoming.url}`, client);
    client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    upstream.write(head);
    client.pipe(upstream.on("error", () => client.destroy())).pipe(client);
  };

  const server = createServer({ requestTimeout: 0 }, (incoming, response) =>
    forward(incoming, response).catch((error) => {
      note(error);
      // No response at all, which could be taken for the site's own.
      response.destroy();
    }),
  );
  server.on("connection", track).on("connect", (incoming, client, head) =>
    tunnel(incoming, client, head).catch((error) => {
      note(error);
      client.end(BAD_GATEWAY);
    }),
  );
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(socketPath), "listening");
  // The command may be another user. The socket's folder keeps everyone else out.
  await chmod(socketPath, 0o666);
  return {
    failures,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
