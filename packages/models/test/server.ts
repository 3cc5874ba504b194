import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { callModel } from "../src/call.ts";

/** A loopback provider for one test. `respond(response, request)` answers; `requests` records what came. */
export async function serve(respond, fields = {}) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const chunks = [];
    for await (const chunk of incoming) chunks.push(chunk);
    const raw = Buffer.concat(chunks);
    const { url, headers, socket } = incoming;
    const body = headers["content-type"] === "application/json" ? JSON.parse(raw.toString()) : undefined;
    const request = { url, headers, socket, raw, body, closed: once(response, "close") };
    requests.push(request);
    respond(response, request);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  const provider = { id: "mock", protocol: "openai-chat", base_url: `${url}/v1`, ...fields };
  const call = (overrides = {}) =>
    callModel({
      provider,
      model: "small",
      system: "Be brief.",
      messages: [user("Hello")],
      tools: [],
      signal: new AbortController().signal,
      ...overrides,
    });
  return { url, provider, requests, call };
}

export const user = (text) => ({ role: "user", text });
export const assistant = (text, ...calls) => ({ role: "assistant", text, calls });
export const result = ({ id, name }, text) => ({ role: "tool", callId: id, name, text, isError: false });
export const tool = (name) => ({ name, description: `Does ${name}`, parameters: { type: "object", properties: {} } });

export const events = (...payloads) => payloads.map((payload) => `data: ${JSON.stringify(payload)}\n\n`).join("");
export const delta = (fields, finish_reason = null) => ({ choices: [{ index: 0, delta: fields, finish_reason }] });
export const chatStream = (deltas, reason = "stop") =>
  `${events(...deltas.map((fields) => delta(fields)), delta({}, reason))}data: [DONE]\n\n`;

export const answering =
  (body, status = 200, headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
