import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { Arrivals } from "./arrivals.ts";
import { NO_IDLE_CLOSE } from "./servers.ts";

export interface SeenRequest {
  // biome-ignore lint/suspicious/noExplicitAny: tests look at whatever was sent
  body: any;
  messages: SeenRequest["body"][];
  /** The system prompt, and the first user message. */
  system: string;
  prompt: string;
  /** How many replies the transcript already holds. */
  turn: number;
  /** The texts of the tool results so far. */
  results: string[];
  tools: string[];
  /** For a script that writes the answer itself, and then returns nothing. */
  response: ServerResponse;
}

type Reply =
  | string
  | undefined
  | {
      text?: string;
      calls?: { name: string; args: unknown }[];
      usage?: { prompt_tokens: number; completion_tokens: number };
    }
  | { deltas: object[]; finish?: string }
  | { status: number; headers?: object; body?: unknown };
type Step = Reply | ((request: SeenRequest) => Reply | Promise<Reply>);
/** A list is read by `turn`, so that it serves any number of tasks and survives crashes. Its last step repeats. */
export type Script = Step | Step[];

export const call = (name: string, args: unknown = {}) => ({ calls: [{ name, args }] });
export const calls = (...each: ReturnType<typeof call>[]) => ({ calls: each.flatMap((one) => one.calls) });

/** What a strict provider would refuse in these chat messages. */
export function malformation(messages): string | undefined {
  const seen = new Set();
  let open = [];
  for (const { role, tool_calls = [], tool_call_id } of messages) {
    if (role === "tool" && open.shift() !== tool_call_id) return `the result of ${tool_call_id} follows no such call`;
    if (role === "tool") continue;
    if (open.length > 0) break;
    open = tool_calls.map(({ id }) => id);
    for (const { id, function: called } of tool_calls) {
      if (!id || seen.has(id)) return `the call id "${id}" is empty or repeated`;
      seen.add(id);
      try {
        JSON.parse(called.arguments);
      } catch {
        return `the arguments of ${id} are not JSON`;
      }
    }
  }
  return open.length > 0 ? `the call ${open[0]} has no result` : undefined;
}

/** An OpenAI-compatible server that streams what its script says. */
export class ScriptedModel extends Arrivals<SeenRequest> {
  script: Script = "done";
  /** Off for runs that are too long to remember. */
  records = true;
  malformed: string[] = [];
  url = "";
  #calls = 0;
  #server = createServer(NO_IDLE_CLOSE, (request, response) =>
    json(request).then(
      (body) => this.#answer(body, response),
      () => response.destroy(),
    ),
  );

  static async start(script?: Script) {
    const model = new ScriptedModel();
    model.script = script ?? model.script;
    await once(model.#server.listen({ port: 0, host: "127.0.0.1", backlog: 8192 }), "listening");
    model.url = `http://127.0.0.1:${(model.#server.address() as AddressInfo).port}/v1`;
    return model;
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  async #answer(body, response) {
    const { messages } = body;
    const textsOf = (role) => messages.filter((message) => message.role === role).map(({ content }) => content);
    const seen: SeenRequest = {
      body,
      messages,
      system: textsOf("system").join("\n"),
      prompt: textsOf("user")[0] ?? "",
      turn: textsOf("assistant").length,
      results: textsOf("tool"),
      tools: body.tools?.map((tool) => tool.function.name) ?? [],
      response,
    };
    const problem = malformation(messages);
    if (problem) this.malformed.push(problem);
    if (this.records) this.record(seen);
    const step = Array.isArray(this.script) ? this.script[Math.min(seen.turn, this.script.length - 1)] : this.script;
    const reply = typeof step === "function" ? await step(seen) : step;
    if (reply !== undefined) this.send(response, reply);
  }

  send(response: ServerResponse, given: Reply) {
    const reply: SeenRequest["body"] = typeof given === "string" ? { text: given } : given;
    if (reply.status) {
      const body = reply.body ?? { error: { message: `scripted ${reply.status}` } };
      return void response
        .writeHead(reply.status, { "content-type": "application/json", ...reply.headers })
        .end(JSON.stringify(body));
    }
    const tool_calls = reply.calls?.map(({ name, args }, index) => {
      return { index, id: `c${++this.#calls}`, type: "function", function: { name, arguments: JSON.stringify(args) } };
    });
    const chunks = [
      ...(reply.deltas ?? [{ content: reply.text, tool_calls }]).map((delta) => ({ choices: [{ index: 0, delta }] })),
      { choices: [{ index: 0, delta: {}, finish_reason: reply.finish ?? (tool_calls ? "tool_calls" : "stop") }] },
      { choices: [], usage: reply.usage ?? { prompt_tokens: 100, completion_tokens: 10 } },
    ];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`);
  }
}
