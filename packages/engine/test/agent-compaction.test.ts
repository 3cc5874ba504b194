import { expect, it, vi } from "vitest";
import { suspend } from "../src/actions/results.ts";
import { agent, call, calls, entries, expectWellFormed, lastMessages, results, steer, tool } from "./agent-fixtures.ts";

const OVERHEAD = 1500;
const page = tool("page", ({ n, size, letter = "x" }) => `page ${n} ${letter.repeat(size)}`);
// Denser than the program's own estimate, as real tokenizers often are.
const tokensOf = ({ messages, aside }) =>
  (aside ? 100 : OVERHEAD) + Math.ceil(Buffer.byteLength(JSON.stringify(messages)) / 3);

/** A provider with a window of its own, whose model reads pages until it has seen the last. */
function provider({ window, pages, args, tells = true, summary = "Notes so far." }) {
  let asked = 0;
  return (request) => {
    const input_tokens = tokensOf(request);
    const sizes = tells && { prompt_tokens: input_tokens, context_window: window };
    if (input_tokens > window) return { error: { kind: "overflow", message: "too long", ...sizes } };
    if (request.aside) return summary;
    const usage = { input_tokens, cached_tokens: 0, output_tokens: 10, cost_usd: null };
    return asked === pages ? "done" : { ...calls(call("page", { n: ++asked, ...args })), usage };
  };
}
const known = (window) => ({ contextWindow: () => window, overheadTokens: () => OVERHEAD });
const unknown = known(undefined);

it("finishes 2,000 steps in an 8,000-token window with no overflow", async () => {
  const model = provider({ window: 8000, pages: 2000, args: { size: 400 } });
  const host = agent({ model, actions: [page], env: known(8000), spec: { max_steps: 2001 } });
  expect((await host.run()).status).toBe("completed");
  expect(entries(host, "model.failed")).toEqual([]);
  expect(entries(host, "context.compacted").length).toBeLessThan(200);
  host.requests
    .filter(({ aside }) => !aside)
    .forEach(({ messages }, step) => {
      expectWellFormed(messages);
      expect(messages[0].text).toBe("The task");
      if (step > 0) expect(messages.at(-1).text).toBe(`page ${step} ${"x".repeat(400)}`);
    });
  expect(lastMessages(host)[1].text).toContain("Notes so far.");
});

it("compacts after an overflow, learns the window, and never sends that request again", async () => {
  const host = agent({
    model: provider({ window: 8192, pages: 40, args: { size: 4400 } }),
    actions: [page],
    env: unknown,
  });
  expect((await host.run()).status).toBe("completed");
  expect(entries(host, "model.failed")).toHaveLength(1);
  const sent = host.requests.filter(({ aside }) => !aside);
  const retry = sent[sent.findIndex((request) => tokensOf(request) > 8192) + 1];
  expect(tokensOf(retry)).toBeLessThan(8192 - 1000);
  expect(retry.messages[0].text).toBe("The task");
  expectWellFormed(retry.messages);
  expect(entries(host, "context.compacted")[0]).toMatchObject({ reason: "overflow", summary_by: "model" });
});

it.each(["x", "漢", "😀"])(
  "shortens one huge result of %s until it fits, though the error names no sizes",
  async (letter) => {
    const model = provider({ window: 4000, pages: 3, args: { size: 20_000, letter }, tells: false });
    const host = agent({ model, actions: [page], env: unknown });
    expect((await host.run()).status).toBe("completed");
    expect(results(host).at(-1).text).toMatch(new RegExp(`^page 3 (${letter})+ \\[…\\] (${letter})+$`, "u"));
    expect(new Set(host.requests.map((request) => JSON.stringify(request))).size).toBe(host.requests.length);
  },
);

it("fails with context_overflow when nothing can be cut", async () => {
  const host = agent({ model: provider({ window: 2000 }), spec: { prompt: "long ".repeat(2000) }, env: unknown });
  expect((await host.run()).error.code).toBe("context_overflow");
  expect(host.requests).toHaveLength(1);
});

it("gives up on a provider that refuses every size, sending no request twice", async () => {
  const model = (_, key) =>
    key === "turn1" ? calls(call("page", { size: 9000 })) : { error: { kind: "overflow", message: "no" } };
  const host = agent({ model, actions: [page] });
  expect((await host.run()).error.code).toBe("context_overflow");
  const sizes = host.requests
    .filter(({ aside }) => !aside)
    .slice(1)
    .map(tokensOf);
  expect(sizes).toEqual([...new Set(sizes)].sort((a, b) => b - a));
});

it.each(["", { error: { kind: "transient", message: "down" } }])(
  "writes a digest when the summary is %j",
  async (summary) => {
    const model = provider({ window: 8000, pages: 12, args: { size: 2000 }, summary });
    const host = agent({ model, actions: [page], env: known(8000) });
    expect((await host.run()).status).toBe("completed");
    expect(entries(host, "context.compacted")[0]).toMatchObject({
      summary_by: "digest",
      summary: expect.stringContaining("page 1 "),
    });
  },
);

it("keeps what people said through every compaction", async () => {
  const question = suspend({ kind: "person", ask: { kind: "question" } });
  const ask = tool("ask", (_, { resumed }) => resumed?.message ?? question, { builtin: "suspends" });
  const pages = provider({ window: 8000, pages: 60, args: { size: 2000 } });
  const model = (request, key) =>
    key === "turn1" ? calls(call("ask", { question: "Which region?" })) : pages(request);
  const host = agent({ model, actions: [page, ask], env: known(8000) });
  await host.run();
  host.send(steer("Use metric units"));
  await host.answer({ message: "north" });
  expect(entries(host, "context.compacted").length).toBeGreaterThan(2);
  expect(
    lastMessages(host)
      .slice(0, 3)
      .map(({ text }) => text),
  ).toEqual(["The task", expect.stringMatching(/Which region.*north/s), "Use metric units"]);
});

it("compacts a long chat history before the first call", async () => {
  const history = Array.from({ length: 400 }, (_, n) => ({
    role: n % 2 ? "assistant" : "user",
    text: `line ${n} ${"y".repeat(200)}`,
    calls: [],
  }));
  const host = agent({ model: provider({ window: 8000, pages: 0 }), env: { ...known(8000), history } });
  expect((await host.run()).status).toBe("completed");
  expect(entries(host, "model.failed")).toEqual([]);
  expect(lastMessages(host).slice(-2)).toMatchObject([history.at(-1), { text: "The task" }]);
  expectWellFormed(lastMessages(host));
});

it("tells the host how much of a result fits, when the window is known", async () => {
  const roomWith = async (env) => {
    const host = agent({ model: [calls(call("page", { size: 1 }))], actions: [page], env });
    const perform = vi.spyOn(host, "perform");
    await host.run();
    return perform.mock.calls[1][0].room;
  };
  expect(await roomWith(unknown)).toBeUndefined();
  expect(await roomWith(known(8000))).toSatisfy((room) => room > 4000 && room < 12_000);
});
