import { expect, test } from "vitest";
import { callModel } from "../src/call.ts";
import { resolveModel } from "../src/providers.ts";
import { assistant, result, tool, user } from "./server.ts";

const ALL = ["write_file", "list_files", "read_file", "ask_user"];

async function play(names, { messages = [user("Hi")], isError = false } = {}) {
  const calls = [];
  const request = { ...resolveModel([], undefined), system: "", messages, tools: names.map(tool) };
  for (;;) {
    const reply = await callModel({ ...request, signal: new AbortController().signal });
    messages.push(assistant(reply.text, ...reply.calls));
    if (reply.calls.length === 0) return { calls, messages, text: reply.text };
    calls.push(...reply.calls);
    messages.push(...reply.calls.map((call) => ({ ...result(call, "Tidy my notes"), isError })));
  }
}

test.each([
  [ALL, ALL],
  [["read_file", "list_files", "shell"], ["list_files"]],
  [[], []],
])("offered %j, the tour calls %j and says that it is a script", async (offered, called) => {
  const { calls, text } = await play(offered);
  expect(calls.map(({ name }) => name)).toEqual(called);
  expect(text).toMatch(/script.*OPENAI_API_KEY/);
});

test("each tour writes a new file, reads that one and repeats the answer", async () => {
  const [first, second] = [await play(ALL), await play(ALL)];
  expect(first.calls[0].arguments.path).not.toBe(second.calls[0].arguments.path);
  expect(first.calls[2].arguments.path).toBe(first.calls[0].arguments.path);
  expect(first.text).toContain("Tidy my notes");
});

test("a failed call is reported as one", async () => {
  const { text } = await play(ALL, { isError: true });
  expect(text).toContain("write_file failed");
  expect(text).not.toContain("Wrote");
});

test("a later chat turn only answers", async () => {
  const { text } = await play(ALL);
  const next = await play(ALL, { messages: [user("Hi"), assistant(text), user("Again")] });
  expect([next.calls, next.text]).toEqual([[], expect.stringMatching(/^This is demo:tour/)]);
});
