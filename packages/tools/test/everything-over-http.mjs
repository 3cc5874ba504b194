// The MCP project's reference server on a loopback port. Its own launcher would listen on every interface.
import { randomUUID } from "node:crypto";
import { createServer as createHttpServer } from "node:http";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";

const sessions = new Map();

async function newSession() {
  const onsessioninitialized = (id) => sessions.set(id, transport);
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized });
  await createServer().server.connect(transport);
  return transport;
}

const server = createHttpServer(async (request, response) => {
  const { authorization, "mcp-session-id": id } = request.headers;
  if (authorization !== "Bearer right-token") return response.writeHead(401).end(`${authorization} is not valid`);
  const transport = id ? sessions.get(id) : await newSession();
  return transport ? transport.handleRequest(request, response) : response.writeHead(404).end();
});
server.listen(Number(process.argv[2]), "127.0.0.1", () => console.log(server.address().port));
