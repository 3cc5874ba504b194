// A cheap OpenAI-compatible mock. Each answer depends on the request alone; the counters only observe.
//   POST /v1/chat/completions  the model, streamed or not
//   GET  /stats                counters; times are milliseconds on the machine's monotonic clock
//   GET  /finals               endless stream with one nonce per line, written as each final answer is sent
import { createServer } from "node:http";
import { crc32 } from "node:zlib";
import { now } from "./driver/clock.mjs";

const MIN_SYSTEM_PROMPT = 2000;
const FILLER_LENGTH = 200;
const ARGUMENT_PIECE = 64;

// Pseudo-random words, so that no store can compress a history down to nothing.
const FILLER = Array.from({ length: 20_000 }, (_, i) => crc32(`word${i}`).toString(36)).join(" ");

const stats = { calls: 0, unstreamed: 0, duplicates: 0, rejected: 0, lastRejection: null, tasks: Object.create(null) };
const finalListeners = new Set();

function echoText(nonce, step) {
  const offset = crc32(`${nonce}-${step}`) % (FILLER.length - FILLER_LENGTH);
  return `${nonce}-${step}-${FILLER.slice(offset, offset + FILLER_LENGTH)}`;
}

const textOf = (message) =>
  Array.isArray(message?.content) ? message.content.map((part) => part.text).join("") : (message?.content ?? "");

/** Works out which step a request asks for, and throws if the request cuts any corner. */
function inspect({ messages, tools }) {
  const order = /bench steps=(\d+) delay=(\d+) nonce=(\w+)/.exec(textOf(messages.find((m) => m.role === "user")));
  if (!order) throw new Error('the first user message must hold "bench steps=N delay=MS nonce=X"');
  if (!["system", "developer"].includes(messages[0].role) || textOf(messages[0]).length < MIN_SYSTEM_PROMPT) {
    throw new Error(`the first message must be a system prompt of at least ${MIN_SYSTEM_PROMPT} characters`);
  }
  if (!tools?.some((tool) => tool.function?.name === "echo")) throw new Error("the echo tool must be offered");

  const [, steps, delay, nonce] = order;
  let step = 0;
  messages.forEach((message, index) => {
    if (message.role !== "tool") return;
    const expected = echoText(nonce, step);
    const call = messages[index - 1].tool_calls?.[0];
    if (!call?.function.arguments.includes(expected)) throw new Error(`tool call ${step} is missing or altered`);
    if (message.tool_call_id !== call.id || !textOf(message).includes(expected)) {
      throw new Error(`tool result ${step} is missing or altered`);
    }
    step += 1;
  });
  return { nonce, step, final: step >= Number(steps), delay: Number(delay) };
}

function count({ nonce, step, final }, streamed, arrivedAt) {
  stats.tasks[nonce] ??= { firstCallAt: arrivedAt, finalCallAt: null, callsPerStep: [] };
  const task = stats.tasks[nonce];
  task.callsPerStep[step] = (task.callsPerStep[step] ?? 0) + 1;
  if (final) task.finalCallAt ??= arrivedAt;
  stats.calls += 1;
  if (task.callsPerStep[step] > 1) stats.duplicates += 1;
  if (!streamed) stats.unstreamed += 1;
}

function compose({ nonce, step, final }) {
  if (final) return { role: "assistant", content: `done ${nonce}` };
  const call = { name: "echo", arguments: `{"text":"${echoText(nonce, step)}"}` };
  return {
    role: "assistant",
    content: null,
    tool_calls: [{ id: `call_${nonce}_${step}`, type: "function", function: call }],
  };
}

function deltasOf(message) {
  if (!message.tool_calls) return [{ role: "assistant", content: "" }, { content: message.content }];
  const [{ id, type, function: call }] = message.tool_calls;
  const deltas = [
    { role: "assistant", tool_calls: [{ index: 0, id, type, function: { name: call.name, arguments: "" } }] },
  ];
  for (let at = 0; at < call.arguments.length; at += ARGUMENT_PIECE) {
    deltas.push({ tool_calls: [{ index: 0, function: { arguments: call.arguments.slice(at, at + ARGUMENT_PIECE) } }] });
  }
  return deltas;
}

function sendJson(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function answer(response, request, turn, requestBytes) {
  const message = compose(turn);
  const finish_reason = turn.final ? "stop" : "tool_calls";
  const [prompt_tokens, completion_tokens] = [requestBytes >> 2, turn.final ? 4 : 60];
  const usage = { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens };
  const head = {
    id: `chatcmpl-${turn.nonce}-${turn.step}`,
    created: Math.floor(Date.now() / 1000),
    model: request.model,
  };

  if (request.stream) {
    const prefix = `data: ${JSON.stringify({ ...head, object: "chat.completion.chunk" }).slice(0, -1)},"choices":`;
    let events = "";
    for (const delta of deltasOf(message))
      events += `${prefix}[{"index":0,"delta":${JSON.stringify(delta)},"finish_reason":null}]}\n\n`;
    events += `${prefix}[{"index":0,"delta":{},"finish_reason":"${finish_reason}"}]}\n\n`;
    events += `${prefix}[],"usage":${JSON.stringify(usage)}}\n\ndata: [DONE]\n\n`;
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events);
  } else {
    sendJson(response, 200, {
      ...head,
      object: "chat.completion",
      choices: [{ index: 0, message, finish_reason }],
      usage,
    });
  }
  if (turn.final) for (const listener of finalListeners) listener.write(`${turn.nonce}\n`);
}

function complete(body, response) {
  const arrivedAt = now();
  try {
    const request = JSON.parse(body.toString());
    const turn = inspect(request);
    count(turn, request.stream, arrivedAt);
    if (turn.delay > 0) setTimeout(answer, turn.delay, response, request, turn, body.length);
    else answer(response, request, turn, body.length);
  } catch (error) {
    stats.rejected += 1;
    stats.lastRejection = error.message;
    sendJson(response, 400, { error: { type: "invalid_request_error", message: error.message } });
  }
}

createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  if (request.url === "/v1/chat/completions") {
    const parts = [];
    request.on("data", (part) => parts.push(part)).on("end", () => complete(Buffer.concat(parts), response));
  } else if (request.url === "/stats") {
    sendJson(response, 200, stats);
  } else if (request.url === "/finals") {
    finalListeners.add(response);
    response.on("close", () => finalListeners.delete(response)).flushHeaders();
  } else {
    sendJson(response, 404, { error: { message: "not found" } });
  }
}).listen({ host: "127.0.0.1", port: Number(process.env.PORT ?? 22000), backlog: 4096 });
