import { action } from "taskherd";
import { expect, test } from "vitest";
import { z } from "zod";
import { call, startApp } from "#harness";

const page = action({
  name: "page",
  description: "Gives a page of the report.",
  schema: z.object({ n: z.int(), size: z.int() }),
  handler: ({ n, size }) => `Page ${n}. ${"Lorem ipsum dolor. ".repeat(size / 19)}End of page ${n}.`,
});

/** Denser than taskherd's own estimate, as real tokenizers are on JSON. */
const tokensOf = ({ messages, tools }) => Math.ceil(JSON.stringify([messages, tools]).length / 3.5);

/** A model that refuses what exceeds its window, in llama.cpp's words, and whose steps are numbered from 1. */
function windowed(window, step) {
  const seen = { steps: 0, summaries: 0, refused: [] };
  const script = (request) => {
    const prompt_tokens = tokensOf(request.body);
    if (prompt_tokens > window) {
      seen.refused.push(request);
      const error = { type: "exceed_context_size_error", n_prompt_tokens: prompt_tokens, n_ctx: window };
      return { status: 400, body: { error } };
    }
    const isSummary = request.tools.length === 0;
    const reply = isSummary ? { text: `Notes ${++seen.summaries}` } : step(++seen.steps, request);
    return { ...reply, usage: { prompt_tokens, completion_tokens: 10 } };
  };
  return { seen, script };
}

const withWindow = (stack, context_window) =>
  stack.client.providers.update("openai", { models: [{ id: "scripted", context_window }] });

test("2,000 steps with the default tools fit an 8,000-token window, across a change of claim", async () => {
  const { seen, script } = windowed(8000, (n, { prompt, system }) => {
    if (!prompt.includes("Read the report") || !system) return { text: "lost the task" };
    if (n === 1000) return call("ask_user", { question: "Go on?" });
    return n < 2000 ? call("page", { n, size: 100 + ((n * 37) % 600) }) : { text: "done" };
  });
  const stack = await startApp({ script, actions: [page] });
  stack.model.records = false;
  await withWindow(stack, 8000);
  const { id } = await stack.client.tasks.run({ prompt: "Read the report", max_steps: 2000 });
  await stack.client.tasks.resume(id, { message: "yes" });
  expect(await stack.client.tasks.wait(id)).toMatchObject({ status: "completed", result: "done", steps: 2000 });
  expect(seen.refused).toHaveLength(0);
  expect(seen.summaries).toBeGreaterThan(20);
  expect(seen.summaries).toBeLessThan(500);
  expect((await stack.client.usage()).data[0].calls).toBe(2000 + seen.summaries);
});

test("an overflow is answered with a smaller request, or with context_overflow if nothing can be cut", async () => {
  const { seen, script } = windowed(8192, (n) => (n < 12 ? call("page", { n, size: 6000 }) : { text: "done" }));
  const stack = await startApp({ script, actions: [page] });
  const task = await stack.client.tasks.run({ prompt: "Read the report", tools: ["page"] });
  expect(task.result).toBe("done");
  expect(seen.refused).toHaveLength(1);
  const [refused] = seen.refused;
  const retry = stack.model.requests.slice(stack.model.requests.indexOf(refused) + 1).find(({ tools }) => tools.length);
  expect(tokensOf(retry.body)).toBeLessThan(8192 - 1000);
  expect(retry).toMatchObject({ system: refused.system, prompt: expect.stringContaining(refused.prompt) });
  expect(retry.results.at(-1)).toBe(refused.results.at(-1));

  const hopeless = await stack.client.tasks.run({ prompt: "word ".repeat(8000), tools: ["page"] });
  expect([hopeless.error.code, seen.refused.length]).toEqual(["context_overflow", 2]);
});

test("an oversized result goes to a workspace file that the model can page through", async () => {
  const { seen, script } = windowed(8000, (n, { results }) => {
    if (n === 1) return call("page", { n, size: 40_000 });
    const [, path, size] = /All of it is in (\S+)\. /
      .exec(results[0])
      .concat(/of (\d+) characters/.exec(results[0])[1]);
    return n === 2 ? call("read_file", { path, offset: Number(size) - 14 }) : { text: results[1] };
  });
  const stack = await startApp({ script, actions: [page] });
  await withWindow(stack, 8000);
  const task = await stack.client.tasks.run({ prompt: "How does it end?", tools: ["page", "read_file"] });
  expect([task.result, seen.refused]).toEqual(["End of page 1.", []]);
});

test("the smart judge warns and then stops a task, is paid for, and stops nothing when it is down", async () => {
  let verdict = "LOOP: it gets no closer";
  const stack = await startApp({
    actions: [page],
    script: ({ body, turn }) => {
      if (body.model === "judge") return verdict ?? { status: 500 };
      return turn < 12 ? call("page", { n: turn, size: 20 }) : "done";
    },
  });
  const loopDetection = { method: "smart", smartProvider: "openai:judge", smartCheckInterval: 3 };
  await stack.client.settings.update({ tasks: { loopDetection } });
  const stopped = await stack.client.tasks.run({ prompt: "Go", tools: ["page"] });
  expect(stopped).toMatchObject({ steps: 6, error: { code: "loop_detected" } });
  expect(stopped.error.message).toContain("it gets no closer");
  expect((await stack.events(stopped.id)).filter(({ type }) => type === "loop.warned")).toHaveLength(1);
  expect((await stack.client.usage({ group_by: "model" })).data[0]).toMatchObject({ key: "openai:judge", calls: 2 });

  verdict = undefined;
  expect((await stack.client.tasks.run({ prompt: "Go", tools: ["page"] })).result).toBe("done");
});
