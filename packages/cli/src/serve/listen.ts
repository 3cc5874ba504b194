import { type AddressInfo, isIPv6, type Socket } from "node:net";
import type { App } from "@taskherd/api/types";
import { StartupError } from "@taskherd/core/errors";

const BACKLOG = 8192;
/** For requests in flight when the server closes. */
const CLOSE_MS = 10_000;
const SWEEP_MS = 50;

/** `variable` is the one that sets the port. */
export async function listen(
  app: App,
  host: string,
  port: number,
  variable: string,
): Promise<{ url: string; close(): Promise<void> }> {
  const sockets = new Set<Socket>();
  app.server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  const closeIdle = (): void => {
    app.server.closeIdleConnections();
    // Node counts a connection that was opened ahead of need as busy.
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
  };
  await app.listen({ host, port, backlog: BACKLOG }).catch((error) => {
    if (!error.syscall) throw error;
    if (error.code === "EADDRINUSE")
      throw new StartupError(`Port ${port} on ${host} is in use. Stop what uses it, or set ${variable} to another.`);
    throw new StartupError(`Cannot listen on ${host}, port ${port}: ${error.message}. Check HOST and ${variable}.`);
  });
  const reachable = { "0.0.0.0": "127.0.0.1", "::": "[::1]" }[host] ?? (isIPv6(host) ? `[${host}]` : host);
  return {
    url: `http://${reachable}:${(app.server.address() as AddressInfo).port}`,
    async close() {
      const sweep = setInterval(closeIdle, SWEEP_MS);
      const cut = setTimeout(() => app.server.closeAllConnections(), CLOSE_MS);
      await app.close();
      clearInterval(sweep);
      clearTimeout(cut);
    },
  };
}
