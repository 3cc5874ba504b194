import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { latch, startApp, startStack } from "#harness";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
const BROKEN = "nodes:\n  - { name: a, uses: file.raed }\n  - { name: b, goto: nowhere }\n";
const MODULE = "export function registerActions(registry) { registry.shout = (_, { text }) => text.toUpperCase(); }";
const IMPORTING = "imports: [{ file: ./text.js }]\nnodes: [{ name: a, uses: shout, with: { text: hi } }]";

test("the example fans out to agents, and goes on without the one that failed", async () => {
  const stack = await startApp({
    script: ({ prompt, system }) => {
      if (system.startsWith("Recommend")) return prompt;
      return prompt.includes("for security") ? { status: 400 } : `fine for ${/for (\w+)/.exec(prompt)[1]}`;
    },
  });
  const workflow = read("../examples/review-panel/flow.yaml");
  const task = await stack.client.tasks.run({ workflow, input: { proposal: "Export hourly" } });
  expect(task).toMatchObject({ status: "completed", kind: "workflow", name: "review-panel" });
  expect(task.result).toMatch(
    /cost: fine for cost\s+security: \(this review failed\)\s+operations: fine for operations/,
  );
  expect(task.output.reviews.map(({ state }) => state.success)).toEqual([true, false, true]);
  const saved = join(stack.env.TASKHERD_DATA_DIR, "workspaces", task.user_id, task.output.path);
  expect(readFileSync(saved, "utf8")).toBe(task.result);
});

test("a fan-out makes one agent for each item, although some of its items are refused", async () => {
  const stack = await startApp({ script: ({ prompt }) => /Item \d+/.exec(prompt)[0] });
  const action = '{ uses: agent.run, with: { prompt: "Item {{ index }}", model: "{{ item }}" } }';
  const workflow = `nodes: [{ name: each, type: dynamic_parallel, items: state.items, action: ${action} }]`;
  const items = Array.from({ length: 60 }, (_, index) => (index % 20 === 7 ? "nobody:model" : "openai:scripted"));
  const { id, output } = await stack.client.tasks.run({ workflow, input: { items } });
  expect(output.parallel_results.map(({ success, state }) => success && state.result)).toEqual(
    items.map((model, index) => model === "openai:scripted" && `Item ${index}`),
  );
  expect((await stack.request("GET", `/v1/tasks/stats?parent_id=${id}`)).body.total).toBe(57);
  expect(stack.model.requests).toHaveLength(57);
});

test("a workflow that could not run is refused, with every problem located", async () => {
  const stack = await startApp();
  const refusal = async (body) => {
    const { status, body: answer } = await stack.request("POST", "/v1/tasks", body);
    expect(status).toBe(400);
    return answer.error;
  };
  expect((await refusal({ workflow: BROKEN })).details.problems).toEqual([
    { line: 2, column: 22, path: "nodes[0].uses", message: 'unknown action "file.raed". Did you mean "file.read"?' },
    { line: 3, column: 22, path: "nodes[1].goto", message: 'there is no node named "nowhere".' },
  ]);
  const typed = "input_schema: { n: { type: int, required: true } }\nnodes: [{ name: a, uses: shell }]";
  expect((await refusal({ workflow: typed })).message).toBe("input.n is required");
  expect((await refusal({ workflow: typed, input: { n: 1 }, tools: [] })).message).toContain("task's `tools`");
  stack.file("text.js", MODULE);
  expect((await refusal({ workflow: IMPORTING })).message).toContain("TASKHERD_ALLOW_IMPORTS");
});

test("an allowed import serves its own workflow, which waits for a worker that has it", async () => {
  const stack = await startStack();
  stack.file("text.js", MODULE);
  const env = { TASKHERD_ALLOW_IMPORTS: stack.folder };
  await stack.launch("api", { env });
  await stack.launch("worker");
  const { id } = await stack.client.tasks.create({ workflow: IMPORTING, approve_tools: ["shout"] });
  expect((await stack.event(id, "task.waiting")).data.waiting_on.detail).toContain("TASKHERD_ALLOW_IMPORTS");
  await stack.launched.at(-1).stop();
  await stack.launch("worker", { env });
  expect((await stack.client.tasks.wait(id)).pending).toMatchObject({ kind: "approval", tool: "shout" });
  await stack.client.tasks.resume(id, { approve: true });
  expect((await stack.client.tasks.wait(id)).result).toBe("HI");
  expect((await stack.request("POST", "/v1/tasks", { workflow: "nodes: [{ name: a, uses: shout }]" })).status).toBe(
    400,
  );
});

test("an interrupt, a question and a sleep each suspend the run", async () => {
  const stack = await startApp();
  const workflow = `nodes:
- { name: ask, uses: ask_user, with: { question: "Send {{ state.what }}?" }, output: { answer: "{{ result.text }}" } }
- { name: rest, uses: sleep, with: { seconds: 3600 }, output: {} }
config: { interrupt_before: [ask] }`;
  const { id, pending } = await stack.client.tasks.run({ workflow });
  expect(pending.kind).toBe("interrupt");
  await stack.client.tasks.resume(id, { state: { what: "it" } });
  expect((await stack.client.tasks.wait(id)).pending.question).toBe("Send it?");
  await stack.client.tasks.resume(id, { message: "yes" });
  await stack.event(id, "task.waiting");
  await stack.advanceClock(3_600_000);
  expect((await stack.client.tasks.wait(id)).output).toEqual({ what: "it", answer: "yes" });
});

test("cancelling a workflow cancels its agent, and cancelling the agent is a result", async () => {
  const stack = await startApp({ script: () => latch().opened });
  const workflow = "nodes: [{ name: a, uses: agent.run, with: { prompt: Think } }]";
  const start = async () => {
    const { id } = await stack.client.tasks.create({ workflow });
    return [id, (await stack.event(id, "wait.began")).data.on.ids[0]];
  };
  const [[first, firstChild], [second, secondChild]] = [await start(), await start()];
  await Promise.all([first, secondChild].map((id) => stack.client.tasks.cancel(id)));
  expect((await stack.client.tasks.get(firstChild)).status).toBe("cancelled");
  const { output } = await stack.client.tasks.wait(second);
  expect(output).toMatchObject({ success: false, error: "The task was cancelled.", task_id: secondChild });
});

test("taskherd validate locates every problem, with no server", async () => {
  const stack = await startStack();
  stack.file("text.js", MODULE);
  const validate = async (...files) => {
    const child = stack.command(["validate", ...files]);
    return [await child.exited, child.output];
  };
  stack.file("broken.yaml", BROKEN);
  const [code, output] = await validate("broken.yaml");
  expect(code).toBe(1);
  expect(output).toMatch(/^broken.yaml:2:22: .*file.raed.*\nbroken.yaml:3:22: .*nowhere/);
  const documented = /```yaml\n(.*?)```/s.exec(read("../docs/workflows.md"))[1];
  const files = [
    stack.file("saved.yaml", `\uFEFF${IMPORTING.replace("\n", "\r\n")}`),
    stack.file("doc.yaml", documented),
  ];
  expect(await validate(...files)).toEqual([0, files.map((file) => `${file} is valid.\n`).join("")]);
});
