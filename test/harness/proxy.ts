import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** Stands between a client and a server of ours, to break their connections. */
export async function startProxy(target: string) {
  const url = new URL(target);
  const port = Number(url.port);
  const sockets = new Set<Socket>();
  let trap: { word: string; skips: number; sprung(): void } | undefined;
  let blocked = false;

  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port, host: "127.0.0.1", noDelay: true });
    let sprung: (() => void) | undefined;
    for (const socket of [client, upstream]) {
      sockets.add(socket);
      socket
        .on("error", () => {})
        .on("close", () => {
          sockets.delete(socket);
          client.destroy();
          upstream.destroy();
        });
    }
    client.on("data", (bytes) => {
      if (trap && bytes.includes(`${trap.word}\0`) && --trap.skips === 0) [sprung, trap] = [trap.sprung, undefined];
      if (!blocked) upstream.write(bytes);
    });
    upstream.on("data", (bytes) => {
      if (sprung) sprung(void client.destroy());
      else if (!blocked) client.write(bytes);
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  url.port = String((server.address() as AddressInfo).port);

  const dropAll = () => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: url.href,
    dropAll,
    /** The nth statement of that name or text reaches the server, and the connection breaks in place of its answer. */
    loseAnswerTo: (word: string, nth = 1) => new Promise<void>((sprung) => (trap = { word, skips: nth, sprung })),
    /** Nothing gets through, and nobody is told, until the returned function is called. */
    block() {
      blocked = true;
      return () => {
        blocked = false;
        dropAll();
      };
    },
    stop: () => dropAll(server.close()),
  };
}
