import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** An HTTP server for one test, which records what it is sent. */
export async function serve(handler) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    requests.push({ method, url, headers, body: await text(request) });
    handler(request, response);
  });
  const served = { requests, connections: 0 };
  server.on("connection", () => served.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return Object.assign(served, { port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` });
}
