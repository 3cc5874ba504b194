// One streamed model call, through the official SDK or (MODEL_CLIENT=undici) a raw HTTP client.
import { ECHO_TOOL, SYSTEM_PROMPT } from "./workload.mjs";

const baseUrl = new URL(process.env.MODEL_URL);

async function openaiTransport() {
  const { default: OpenAI } = await import("openai");
  const client = new OpenAI({ baseURL: baseUrl.href, apiKey: "unused" });
  return async (request, onChunk) => {
    for await (const chunk of await client.chat.completions.create(request)) onChunk(chunk);
  };
}

async function undiciTransport() {
  const { Agent } = await import("undici");
  const agent = new Agent();
  const target = {
    origin: baseUrl.origin,
    path: `${baseUrl.pathname}/chat/completions`,
    method: "POST",
    headers: { "content-type": "application/json", authorization: "Bearer unused" },
  };
  return async (request, onChunk) => {
    const { statusCode, body } = await agent.request({ ...target, body: JSON.stringify(request) });
    if (statusCode !== 200) throw new Error(`model answered ${statusCode}: ${await body.text()}`);
    const decoder = new TextDecoder();
    let unfinished = "";
    for await (const bytes of body) {
      const events = (unfinished + decoder.decode(bytes, { stream: true })).split("\n\n");
      unfinished = events.pop();
      for (const event of events) if (event !== "data: [DONE]") onChunk(JSON.parse(event.slice("data: ".length)));
    }
  };
}

const stream = await (process.env.MODEL_CLIENT === "undici" ? undiciTransport() : openaiTransport());

export async function callModel(history) {
  const request = {
    model: "bench",
    messages: [{ role: "system", content: SYSTEM_PROMPT }, ...history],
    tools: [ECHO_TOOL],
    stream: true,
    stream_options: { include_usage: true },
  };
  const message = { role: "assistant", content: null };
  let usage;
  await stream(request, (chunk) => {
    usage = chunk.usage ?? usage;
    const delta = chunk.choices[0]?.delta;
    if (delta?.content) message.content = (message.content ?? "") + delta.content;
    for (const { index, id, function: piece } of delta?.tool_calls ?? []) {
      message.tool_calls ??= [];
      message.tool_calls[index] ??= { id, type: "function", function: { name: piece.name, arguments: "" } };
      message.tool_calls[index].function.arguments += piece.arguments;
    }
  });
  return { message, usage };
}
