import fc from "fast-check";
import { expect, test } from "vitest";
import { answering, assistant, result, serve, tool, user } from "./server.ts";

async function sent(fields, overrides) {
  const { call, requests } = await serve(answering(""), fields);
  await call(overrides);
  return requests[0];
}

const read = { id: "k1", name: "files.read", arguments: { path: "a" } };
const step = {
  messages: [user("Go"), assistant("", read), result(read, "ok")],
  tools: [tool("files.read")],
  options: { max_tokens: 100, temperature: 0 },
};
const offered = { ...tool("files.read"), name: "files__read" };
const system = { role: "system", content: "Be brief." };
const cache_control = { type: "ephemeral" };

test("openai-chat", async () => {
  const { url, headers, body } = await sent({ api_key: "key" }, step);
  expect([url, headers.authorization]).toEqual(["/v1/chat/completions", "Bearer key"]);
  const call = { id: "k1", type: "function", function: { name: "files__read", arguments: '{"path":"a"}' } };
  expect(body).toEqual({
    model: "small",
    stream: true,
    stream_options: { include_usage: true },
    max_tokens: 100,
    temperature: 0,
    tools: [{ type: "function", function: offered }],
    messages: [
      system,
      { role: "user", content: "Go" },
      { role: "assistant", content: null, tool_calls: [call] },
      { role: "tool", tool_call_id: "k1", content: "ok" },
    ],
  });
});

test("anthropic-messages", async () => {
  const { url, headers, body } = await sent({ protocol: "anthropic-messages", api_key: "key" }, step);
  expect([url, headers["x-api-key"], headers["anthropic-version"]]).toEqual(["/v1/messages", "key", "2023-06-01"]);
  expect(body).toEqual({
    model: "small",
    stream: true,
    max_tokens: 100,
    temperature: 0,
    system: [{ type: "text", text: "Be brief.", cache_control }],
    tools: [{ name: "files__read", description: offered.description, input_schema: offered.parameters, cache_control }],
    messages: [
      { role: "user", content: [{ type: "text", text: "Go", cache_control }] },
      { role: "assistant", content: [{ type: "tool_use", id: "k1", name: "files__read", input: { path: "a" } }] },
      {
        role: "user",
        content: [{ type: "tool_result", tool_use_id: "k1", content: "ok", is_error: false, cache_control }],
      },
    ],
  });
});

test("openai-responses", async () => {
  const { url, body } = await sent({ protocol: "openai-responses" }, { ...step, model: "gpt-5" });
  expect(url).toBe("/v1/responses");
  expect(body).toEqual({
    model: "gpt-5",
    stream: true,
    store: false,
    include: ["reasoning.encrypted_content"],
    max_output_tokens: 100,
    instructions: "Be brief.",
    tools: [{ type: "function", ...offered, strict: false }],
    input: [
      { role: "user", content: "Go" },
      { type: "function_call", call_id: "k1", name: "files__read", arguments: '{"path":"a"}' },
      { type: "function_call_output", call_id: "k1", output: "ok" },
    ],
  });
});

test("ollama", async () => {
  const { url, body } = await sent({ protocol: "ollama", models: [{ id: "small", context_window: 8000 }] }, step);
  expect(url).toBe("/api/chat");
  expect(body).toEqual({
    model: "small",
    stream: true,
    truncate: false,
    shift: false,
    options: { num_ctx: 8000, num_predict: 100, temperature: 0 },
    tools: [{ type: "function", function: offered }],
    messages: [
      system,
      { role: "user", content: "Go" },
      { role: "assistant", content: "", tool_calls: [{ function: { name: "files__read", arguments: { path: "a" } } }] },
      { role: "tool", tool_name: "files__read", content: "ok" },
    ],
  });
});

const claude = "anthropic-messages";
test.each([
  [
    "openai-chat",
    "o3",
    { max_tokens: 9, temperature: 0 },
    { max_completion_tokens: 9, stream_options: { include_usage: true } },
  ],
  ["openai-chat", "small", { extra_body: { stream_options: null, model: "dear", top_k: 4 } }, { top_k: 4 }],
  ["openai-chat", "small", { extra_body: { stream_options: null } }, {}],
  [
    "ollama",
    "small",
    { reasoning_effort: "low", extra_body: { options: { top_k: 4 } } },
    { truncate: false, shift: false, think: true, options: { num_ctx: 32_768, top_k: 4 } },
  ],
  [claude, "claude-3-haiku-20240307", { temperature: 2, top_p: 1 }, { max_tokens: 4096, temperature: 1 }],
  [
    claude,
    "claude-sonnet-4-20250514",
    { reasoning_effort: "low", temperature: 0 },
    { max_tokens: 32_000, thinking: { type: "enabled", budget_tokens: 2048 } },
  ],
  [claude, "claude-opus-4-7", { temperature: 0 }, { max_tokens: 32_000 }],
  [
    claude,
    "claude-opus-4-7",
    { reasoning_effort: "high" },
    { max_tokens: 32_000, thinking: { type: "adaptive" }, output_config: { effort: "high" } },
  ],
])("%s %s takes the options %j", async (protocol, name, options, expected) => {
  const { model, stream, messages, system, ...settings } = (await sent({ protocol }, { model: name, options })).body;
  expect([model, settings]).toEqual([name, expected]);
});

test("a thinking budget stays off amid calls that another model began", async () => {
  const overrides = { ...step, model: "claude-haiku-4-5", options: { reasoning_effort: "high" } };
  expect((await sent({ protocol: claude }, overrides)).body).not.toHaveProperty("thinking");
});

test("a changed prompt or tool list is sent, not the cached one", async () => {
  const { call, requests } = await serve(answering(""));
  await call(step);
  await call({ ...step, system: "Be kind." });
  await call({ ...step, tools: [tool("other")] });
  expect(requests.map(({ body }) => [body.messages[0].content, body.tools[0].function.name])).toEqual([
    ["Be brief.", "files__read"],
    ["Be kind.", "files__read"],
    ["Be brief.", "other"],
  ]);
});

const text = fc.constantFrom("", " \n", "words", "half \ud83d", "\\ud83d");
const oddCall = fc.record({
  id: fc.constantFrom("k", "functions.read:0", "x".repeat(90)),
  name: fc.constantFrom("read", "", "no such<tool>"),
});
const history = fc
  .array(fc.oneof(text.map(user), fc.record({ text, calls: fc.array(oddCall, { maxLength: 3 }) })), { maxLength: 7 })
  .map((turns) =>
    turns.flatMap((turn, at) => {
      if (turn.role) return [turn];
      const calls = turn.calls.map(({ id, name }, n) => ({ id: `${id}${at}${n}`, name, arguments: { a: turn.text } }));
      return [assistant(turn.text, ...calls), ...calls.map((call) => result(call, turn.text))];
    }),
  );

async function forAnyHistory(protocol, model, check) {
  const { call, requests } = await serve(answering(""), { protocol });
  const property = fc.asyncProperty(history, text, fc.subarray([tool("read")]), async (messages, system, tools) => {
    requests.length = 0;
    await call({ model, messages, system, tools });
    JSON.parse(String(requests[0].raw), (_, value) => {
      if (typeof value === "string") expect(value.isWellFormed()).toBe(true);
      return value;
    });
    check(requests[0].body);
  });
  await fc.assert(property, { seed: 2, numRuns: 150 });
}

test("any history is valid for Anthropic", () =>
  forAnyHistory(claude, "small", (body) => {
    expect(body.messages.map(({ role }) => role[0]).join("")).toMatch(/^u(au)*$/);
    expect(JSON.stringify(body).split("cache_control").length - 1).toBeLessThanOrEqual(4);
    let open = [];
    for (const { content } of body.messages) {
      expect(content.slice(0, open.length).map((block) => block.tool_use_id)).toEqual(open);
      for (const block of content) expect(block.text ?? block.content ?? block.name).toMatch(/\S/);
      const uses = content.filter(({ type }) => type === "tool_use");
      for (const { id, name } of uses) expect(`${id} ${name}`).toMatch(/^[\w-]{1,64} [\w-]+$/);
      if (!body.tools) expect(uses).toEqual([]);
      open = uses.map(({ id }) => id);
    }
  }));

test.each([
  ["gpt-5", /^.{1,40}$/, /^s?u(at*u|at+)*$/],
  ["mistral-large", /^[A-Za-z0-9]{9}$/, /^s?u(au|at+)*$/],
])("any history is valid for %s", (model, idRule, order) =>
  forAnyHistory("openai-chat", model, ({ messages, tools }) => {
    expect(messages.map(({ role }) => role[0]).join("")).toMatch(order);
    expect(tools).not.toEqual([]);
    for (const turn of messages) if (!turn.tool_calls) expect(turn.content).toMatch(/\S/);
    const ids = messages.flatMap((turn) => turn.tool_calls ?? []).map(({ id }) => id);
    expect(messages.flatMap((turn) => turn.tool_call_id ?? [])).toEqual(ids);
    expect(new Set(ids).size).toBe(ids.length);
    for (const id of ids) expect(id).toMatch(idRule);
  }),
);
