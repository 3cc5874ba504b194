import { describe, expect, test } from "vitest";
import { answering, assistant, chatStream, delta, events, result, serve, tool, user } from "./server.ts";

const replyTo = async (body, fields = {}) => (await serve(answering(body), fields)).call();
const calling = (...calls) => ({ tool_calls: calls });
const reading = (path) => ({ name: "read_file", arguments: JSON.stringify({ path }) });
const paths = (reply) => reply.calls.map((call) => [call.id, call.arguments.path]);

describe("openai-chat", () => {
  test.each([0, undefined])("a new id starts a new call at index %s", async (index) => {
    const deltas = [
      calling({ index, id: "k1", function: reading("a.txt") }),
      calling({ index, id: "k2", function: reading("b.txt") }),
    ];
    expect(paths(await replyTo(chatStream(deltas, "tool_calls")))).toEqual([
      ["k1", "a.txt"],
      ["k2", "b.txt"],
    ]);
  });

  test.each([
    [0, 1],
    [0, 0],
    [undefined, undefined],
  ])("calls with no ids at %s and %s stay apart", async (a, b) => {
    const both = calling({ index: a, function: reading("a.txt") }, { index: b, function: reading("b.txt") });
    expect(paths(await replyTo(chatStream([both], "tool_calls")))).toEqual([
      ["", "a.txt"],
      ["", "b.txt"],
    ]);
  });

  test("interleaved pieces reach their own calls", async () => {
    const piece = (index, text, id) => calling({ index, id, function: { name: id && "read_file", arguments: text } });
    const deltas = [piece(0, '{"path":', "k1"), piece(1, '{"path":', "k2"), piece(0, '"a"}'), piece(1, '"b"}')];
    expect(paths(await replyTo(chatStream(deltas, "tool_calls")))).toEqual([
      ["k1", "a"],
      ["k2", "b"],
    ]);
  });

  test.each([
    ["", "tool_calls", undefined],
    ["null", "tool_calls", undefined],
    ['"{}"', "tool_calls", undefined],
    ["", "length", /incomplete/],
    ['{"path":"notes.md","content":"first li', "length", /incomplete/],
    ['{"path":"notes.md","content":"first li', "tool_calls", /incomplete/],
    ["[1]", "tool_calls", /object/],
    [`${'{"a":'.repeat(70)}1${"}".repeat(70)}`, "tool_calls", /deep/],
  ])("the arguments %j ending in %s go back as {}", async (json, reason, invalid) => {
    const stream = chatStream([calling({ index: 0, id: "k1", function: { name: "act", arguments: json } })], reason);
    const { call, requests } = await serve(answering(stream));
    const reply = await call();
    expect(reply.calls[0].invalid).toEqual(invalid && expect.stringMatching(invalid));
    await call({ messages: [user("Go"), assistant("", ...reply.calls), result(reply.calls[0], "ok")] });
    expect(requests[1].body.messages[2].tool_calls[0].function.arguments).toBe("{}");
  });

  test("deltas are passed on, and usage counts cached and hidden reasoning tokens", async () => {
    const usage = {
      prompt_tokens: 100,
      completion_tokens: 5,
      total_tokens: 120,
      prompt_tokens_details: { cached_tokens: 60 },
    };
    const stream = events(delta({ reasoning: "Hm" }), delta({ content: "Hi" }, "stop"), { choices: [], usage });
    const models = [{ id: "small", price: { input: 2, output: 10, cached_input: 0.5 } }];
    const seen = [];
    const reply = await (await serve(answering(stream), { models })).call({ onDelta: (...piece) => seen.push(piece) });
    expect(seen).toEqual([
      ["reasoning", "Hm"],
      ["text", "Hi"],
    ]);
    expect(reply.usage).toEqual({ input_tokens: 100, cached_tokens: 60, output_tokens: 20, cost_usd: 310 / 1e6 });
  });

  test("usage is estimated when the server reports none", async () => {
    const { call, requests } = await serve(answering(chatStream([{ content: "word".repeat(50) }])));
    const { usage } = await call();
    const input_tokens = Math.ceil(requests[0].raw.length / 4);
    expect(usage).toEqual({ input_tokens, cached_tokens: 0, output_tokens: 50, cost_usd: null });
  });
});

const thought = { type: "thinking", thinking: "Look first.", signature: "signed" };
const use = { type: "tool_use", id: "k1", name: "files__read", input: { path: "a" } };
const claudeUsage = {
  input_tokens: 10,
  cache_read_input_tokens: 60,
  cache_creation_input_tokens: 30,
  output_tokens: 1,
};
const reasoningItem = {
  type: "reasoning",
  id: "rs_1",
  summary: [{ type: "summary_text", text: "Look first." }],
  encrypted_content: "signed",
};
const output = [
  reasoningItem,
  { type: "message", phase: "commentary", content: [{ type: "output_text", text: "Reading." }] },
  { type: "function_call", id: "fc_1", call_id: "k1", name: "files__read", arguments: '{"path":"a"}' },
];
const completed = { status: "completed", error: null, output, usage: { input_tokens: 100, output_tokens: 7 } };
const chatCall = { id: "k1", function: { name: "files__read", arguments: '{"path":"a"}' } };
const chatUsage = { prompt_tokens: 100, completion_tokens: 7 };
const ollamaCalls = [{ id: "k1", function: { name: "files__read", arguments: { path: "a" } } }];
const ollamaEnd = { done: true, done_reason: "stop", prompt_eval_count: 100, eval_count: 7 };

/** One reply in each protocol: as pieces, whole, and what must go back of its reasoning. */
const FORMS = {
  "openai-chat": {
    pieces: [
      delta({ reasoning_content: "Look " }),
      delta({ reasoning_content: "first." }),
      delta({ content: "Reading.", tool_calls: [chatCall] }),
      { ...delta({}, "tool_calls"), usage: chatUsage },
    ].map((piece) => events(piece)),
    whole: {
      choices: [{ message: { content: "Reading.", reasoning_content: "Look first.", tool_calls: [chatCall] } }],
      usage: chatUsage,
    },
    returned: '"reasoning_content":"Look first."',
  },
  "anthropic-messages": {
    pieces: [
      { type: "message_start", message: { content: [], usage: claudeUsage } },
      { type: "content_block_start", index: 0, content_block: { type: "thinking", thinking: "" } },
      { type: "content_block_delta", index: 0, delta: { thinking: "Look first." } },
      { type: "content_block_delta", index: 0, delta: { signature: "signed" } },
      { type: "content_block_start", index: 1, content_block: { type: "text", text: "" } },
      { type: "content_block_delta", index: 1, delta: { text: "Reading." } },
      { type: "content_block_start", index: 2, content_block: { ...use, input: {} } },
      { type: "content_block_delta", index: 2, delta: { partial_json: '{"path":"a"}' } },
      { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 7 } },
    ].map((piece) => events(piece)),
    whole: {
      type: "message",
      content: [thought, { type: "text", text: "Reading." }, use],
      stop_reason: "tool_use",
      usage: { ...claudeUsage, output_tokens: 7 },
    },
    returned: JSON.stringify([thought, { type: "text", text: "Reading." }, use]),
  },
  "openai-responses": {
    pieces: [
      { type: "response.created", response: { status: "in_progress", output: [] } },
      { type: "response.reasoning_summary_text.delta", delta: "Look first." },
      { type: "response.output_text.delta", delta: "Reading." },
      { type: "response.function_call_arguments.delta", delta: '{"path":"a"}' },
      ...output.map((item) => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response: completed },
    ].map((piece) => events(piece)),
    whole: completed,
    returned: `${JSON.stringify(reasoningItem)},{"role":"assistant","content":"Reading.","phase":"commentary"}`,
  },
  ollama: {
    pieces: [
      { message: { thinking: "Look first." } },
      { message: { content: "Reading.", tool_calls: ollamaCalls } },
      ollamaEnd,
    ].map((line) => `${JSON.stringify(line)}\n`),
    whole: { message: { content: "Reading.", thinking: "Look first.", tool_calls: ollamaCalls }, ...ollamaEnd },
    returned: '"thinking":"Look first."',
  },
};

describe.each(Object.entries(FORMS))("%s", (protocol, { pieces, whole, returned }) => {
  test("a reply reads the same streamed and whole", async () => {
    const reply = await replyTo(pieces.join(""), { protocol });
    expect(reply).toMatchObject({
      text: "Reading.",
      reasoning: "Look first.",
      calls: [{ id: "k1", name: "files__read", arguments: { path: "a" } }],
      usage: { input_tokens: 100, output_tokens: 7 },
    });
    expect(await replyTo(whole, { protocol })).toEqual(reply);
    expect(await replyTo(JSON.stringify(whole, null, 2), { protocol })).toEqual(reply);
  });

  test("a stream that stops at any point before its end is a transient failure", async () => {
    const stream = pieces.join("").trimEnd();
    let length = 0;
    const { call } = await serve((response) => response.end(stream.slice(0, length)), { protocol });
    const betweenPieces = pieces.map((_, at) => pieces.slice(0, at).join("").length);
    for (length of [...betweenPieces, ...betweenPieces.map((at) => at + 9), stream.length - 1]) {
      expect(await call()).toMatchObject({ kind: "transient" });
    }
  });

  test("stored reasoning goes back to the model that made it, and to no other", async () => {
    const { call, requests, provider } = await serve(answering(pieces.join("")), { protocol });
    const { usage, ...stored } = JSON.parse(JSON.stringify(await call()));
    const messages = [user("Go"), { role: "assistant", ...stored }, result(stored.calls[0], "ok")];
    const next = { messages, tools: [tool("files.read")] };
    await call({ ...next, provider: { ...provider } });
    await call({ ...next, model: "other" });
    await call({ ...next, provider: { ...provider, id: "other" } });
    expect(String(requests[1].raw)).toContain(returned);
    for (const { raw } of requests.slice(2)) expect(String(raw)).not.toMatch(/Look first|signed/);
  });
});

test("signed reasoning details and thought signatures go back whole", async () => {
  const detail = (fields) => ({
    reasoning: fields.text,
    reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }],
  });
  const extra_content = { google: { thought_signature: "signed" } };
  const deltas = [
    detail({ text: "a" }),
    detail({ text: "b" }),
    detail({ signature: "s" }),
    calling({ ...chatCall, extra_content }),
  ];
  const { call, requests } = await serve(answering(chatStream(deltas, "tool_calls")));
  const reply = await call();
  await call({ messages: [user("Go"), { role: "assistant", ...reply }, result(reply.calls[0], "ok")] });
  expect(requests[1].body.messages[2]).toMatchObject({
    reasoning_details: [{ type: "reasoning.text", index: 0, text: "ab", signature: "s" }],
    tool_calls: [{ extra_content }],
  });
});

test.each([
  ["openai-chat", chatStream([{ content: "a" }], "content_filter"), "refusal"],
  ["anthropic-messages", { content: [], stop_reason: "max_tokens" }, "length"],
  ["anthropic-messages", { content: [], stop_reason: "refusal" }, "refusal"],
  [
    "openai-responses",
    { status: "incomplete", output: [], incomplete_details: { reason: "max_output_tokens" } },
    "length",
  ],
  ["ollama", { done: true, done_reason: "length" }, "length"],
])("%s says when a reply was cut", async (protocol, body, cut) => {
  expect(await replyTo(body, { protocol })).toMatchObject({ cut });
});
