import type { Client } from "undici";

/** The connections to one origin. undici's own pool searches all of them for each request; a stack needs no search. */
export interface Connections {
  take(): Client;
  giveBack(client: Client): void;
}

const byOrigin = new Map<string, Connections>();

export async function connectionsTo(origin: string): Promise<Connections> {
  const undici = await import("undici");
  const idle: Client[] = [];
  const connections = byOrigin.get(origin) ?? {
    // The exchange keeps its own idle limit, which counts progress rather than bytes.
    take: () => idle.pop() ?? new undici.Client(origin, { headersTimeout: 0, bodyTimeout: 0, allowH2: false }),
    giveBack: (client: Client) => void idle.push(client),
  };
  byOrigin.set(origin, connections);
  return connections;
}
