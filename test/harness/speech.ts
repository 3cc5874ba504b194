import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { NO_IDLE_CLOSE } from "./servers.ts";
import type { Stack } from "./stack.ts";

/** A JSON or multipart body. A file is given as its name, type and text. */
async function fieldsOf(request: IncomingMessage) {
  const type = request.headers["content-type"] ?? "";
  const body = new Response(await buffer(request), { headers: { "content-type": type } });
  if (!type.startsWith("multipart/")) return JSON.parse((await body.text()) || "{}");
  const fields = {};
  for (const [name, value] of await body.formData())
    fields[name] = typeof value === "string" ? value : `${value.name} ${value.type} ${await value.text()}`;
  return fields;
}

/** Answers as a Whisper server, OpenAI's transcriptions and Ollama's chat do. */
export class SpeechServer {
  requests = [];
  status = 200;
  url = "";

  static async start(stack: Stack, transcript: string) {
    const speech = new SpeechServer();
    const server = createServer(NO_IDLE_CLOSE, async (request, response) => {
      const body = await fieldsOf(request);
      speech.requests.push({ path: request.url, key: request.headers.authorization, body });
      const answer = request.url === "/api/chat" ? JSON.stringify({ message: { content: transcript } }) : transcript;
      response.writeHead(speech.status).end(answer);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    stack.defer(() => server.close().closeAllConnections());
    speech.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return speech;
  }
}
