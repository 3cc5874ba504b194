import { expect, onTestFinished, test, vi } from "vitest";
import { answering, chatStream, delta, events, serve } from "./server.ts";

const failureFor = async (...answer) => (await serve(answering(...answer))).call();
const error = (message, fields = {}) => ({ error: { message, ...fields } });

function dripping(payloadAt) {
  return (response) => {
    let drop = 0;
    const timer = setInterval(() => response.write(payloadAt(drop++)), 20);
    response.on("close", () => clearInterval(timer));
  };
}

/** Time begins with the request and passes tick by tick, so that a stalled machine does not look like a silent model. */
function serveTicking(respond, idle_timeout_seconds) {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const ticking = (response) => {
    const timer = setInterval(() => vi.advanceTimersByTime(20), 20);
    onTestFinished(() => clearInterval(timer));
    respond(response);
  };
  return serve(ticking, { idle_timeout_seconds });
}

test.each([
  ["empty deltas", dripping(() => events(delta({}), delta({ content: "" })))],
  ["comments", dripping(() => ": still here\n\n")],
  ["no headers", () => {}],
])("a server that sends %s is dropped at the idle limit", async (_, respond) => {
  const { call, requests } = await serveTicking(respond, 0.3);
  expect(await call()).toEqual({ kind: "transient", message: "mock:small: The model sent nothing new for 0.3 s." });
  await requests[0].closed;
});

test("a reply that keeps growing outlasts the idle limit", async () => {
  const slowly = dripping((drop) => (drop < 50 ? events(delta({ content: "a" })) : chatStream([])));
  const { call } = await serveTicking(slowly, 0.7);
  expect((await call()).text).toBe("a".repeat(50));
});

test("an abort ends the call and closes the socket, and then nothing more is sent", async () => {
  const stop = new AbortController();
  const { call, requests } = await serve(dripping(() => events(delta({ content: "a" }))));
  expect(await call({ signal: stop.signal, onDelta: () => stop.abort() })).toMatchObject({ kind: "fatal" });
  await requests[0].closed;
  expect(await call({ signal: stop.signal })).toMatchObject({ kind: "fatal" });
  expect(requests).toHaveLength(1);
});

test("calls share a connection, and go on after it breaks", async () => {
  const { call, requests } = await serve((response) => {
    if (requests.length === 3) response.write(events(delta({ content: "Hal" })), () => response.destroy());
    else response.end(chatStream([{ content: "Hi" }]));
  });
  const outcomes = [await call(), await call(), await call(), await call()];
  expect(outcomes.map((outcome) => outcome.kind ?? outcome.text)).toEqual(["Hi", "Hi", "transient", "Hi"]);
  expect(requests[1].socket).toBe(requests[0].socket);
});

test.each([
  ["text", events(delta({ content: "a".repeat(1_000_000) }))],
  ["one endless line", "a".repeat(1_000_000)],
])("a reply of too much %s is refused", async (_, piece) => {
  const { call, requests } = await serve(dripping(() => piece));
  expect(await call()).toMatchObject({ kind: "fatal", message: expect.stringContaining("over the limit") });
  await requests[0].closed;
});

test.each([
  [{ "retry-after": "20" }, 20_000],
  [{ "retry-after": "Wed, 10 Feb 2027 10:00:45 GMT", date: "Wed, 10 Feb 2027 10:00:00 GMT" }, 45_000],
  [{ "retry-after": "Wed, 10 Feb 1999 10:00:45 GMT" }, 0],
  [{ "retry-after": "2", "retry-after-ms": "1500" }, 1500],
  [{ "retry-after": "soon" }, undefined],
  [{}, undefined],
])("a 429 with %j asks for a wait of %s ms", async (headers, wait) => {
  const failure = await failureFor(error("Slow down"), 429, headers);
  expect([failure.kind, failure.retry_after_ms]).toEqual(["rate_limit", wait]);
});

test.each([
  [400, { error: { type: "exceed_context_size_error", n_prompt_tokens: 9100, n_ctx: 8192 } }, 9100, 8192],
  [400, error("prompt is too long: 210000 tokens > 200000 maximum"), 210_000, 200_000],
  [400, error("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000"), 190_000, 200_000],
  [
    400,
    error("This model's maximum context length is 8192 tokens. However, your messages resulted in 9100 tokens."),
    9100,
    8192,
  ],
  [
    400,
    {
      message:
        "The maximum context length is 8192 tokens. You requested 9600 tokens (9100 in the messages, 500 in the completion).",
    },
    9100,
    8192,
  ],
  [400, [error("The input token count (9100) exceeds the maximum number of tokens allowed (8192).")], 9100, 8192],
  [400, { error: "request (9100 tokens) exceeds the available context size (8192 tokens)" }, 9100, 8192],
  [429, error("Request too large for m on tokens per min (TPM): Limit 8192, Requested 9100."), 9100, 8192],
  [413, "", undefined, undefined],
])("%s %j is an overflow", async (status, body, prompt, window) => {
  const failure = await failureFor(body, status);
  expect([failure.kind, failure.prompt_tokens, failure.context_window]).toEqual(["overflow", prompt, window]);
});

test.each([
  [429, error("You exceeded your current quota", { code: "insufficient_quota" }), "fatal"],
  [429, [error("You exceeded your current quota", { status: "RESOURCE_EXHAUSTED" })], "rate_limit"],
  [400, error("Your credit balance is too low"), "fatal"],
  [401, error("Wrong key"), "fatal"],
  [400, error("Invalid call", { code: "tool_use_failed" }), "transient"],
  [502, "<html>Bad gateway</html>", "transient"],
  [529, error("Overloaded"), "transient"],
  [200, events(error("Overloaded", { type: "overloaded_error" })), "transient"],
  [200, events(error("Slow down", { code: 429 })), "rate_limit"],
  [200, error("No such model", { code: 404 }), "fatal"],
  [200, chatStream([{ content: "a" }], "error"), "transient"],
  [200, "data: [DONE]\n\n", "transient"],
  [200, events({ choices: [{ delta: { tool_calls: 7 } }] }), "transient"],
])("%s %j is %s", async (status, body, kind) => {
  expect((await failureFor(body, status)).kind).toBe(kind);
});

test("a web page or a redirect points at the base URL", async () => {
  const pointing = { kind: "fatal", message: expect.stringContaining("base URL") };
  expect(await failureFor("<html>", 200, { "content-type": "text/html" })).toEqual(pointing);
  expect(await failureFor("", 308, { location: "/elsewhere" })).toEqual(pointing);
});

test.each(["sk-secret-0123456789", "x"])("a failure is short and does not hold the key %s", async (api_key) => {
  const { call } = await serve(answering(error(`expired\0key ${api_key}. ${"a".repeat(5000)}`), 401), { api_key });
  const { message } = await call();
  expect(message).toContain("HTTP 401: expired\uFFFDkey [API key].");
  expect(message.length).toBeLessThan(1100);
});
