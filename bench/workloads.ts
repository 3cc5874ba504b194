// CPU for each unit of the work that the yardstick leaves out. --only <word> picks by name.
import { Agent, request } from "undici";
import type { Stack } from "../test/harness/stack.ts";
import { cpuOf, drained, echoFile, echoing, flags, report, scaled, submit, withStack } from "./support.ts";

interface Workload {
  count: number;
  script?: Stack["model"]["script"];
  run(stack: Stack, count: number): Promise<unknown>;
}

const tasks = (task: object) => (stack: Stack, count: number) =>
  submit(stack, count, { prompt: "Work", ...task }).then(() => drained(stack));
const nodes = Array.from(
  { length: 10 },
  (_, n) => `{ name: n${n}, uses: echo, with: { text: "{{ state.word }} ${n}" } }`,
);
const inParallel = (count: number, work: (index: number) => Promise<unknown>) =>
  Promise.all(Array.from({ length: count }, (_, index) => work(index)));

/** Each of 50 users has a conversation, and starts a new one every ten turns. */
function chat(stack: Stack, count: number): Promise<unknown> {
  return inParallel(50, async (user) => {
    const send = async (method, path, body?) =>
      (await stack.request(method, path, body, { "taskherd-user": `user${user}` })).body;
    for (let turn = 1; turn <= count / 50; turn++) {
      const { task_id, session_id } = await send("POST", "/v1/chat", { message: `Tell me about number ${turn}` });
      if ((await send("GET", `/v1/tasks/${task_id}?wait=60`)).status !== "completed") throw new Error("A turn failed");
      if (turn % 10 === 0) await send("POST", `/v1/sessions/${session_id}/end`);
    }
  });
}

/** Every stream is open before its task starts, and is read to its end. */
async function watched(stack: Stack, count: number): Promise<void> {
  const dispatcher = new Agent({ connect: { timeout: 120_000 } });
  const headers = { authorization: `Bearer ${stack.key}`, accept: "text/event-stream" };
  await stack.client.queues.pause("default");
  const created = await submit(stack, count, { prompt: "Work", tools: ["echo"] });
  const streams = await inParallel(count, (index) =>
    request(`${stack.url}/v1/tasks/${created[index].id}/events`, { dispatcher, headers }),
  );
  await stack.client.queues.resume("default");
  for (const text of await inParallel(count, (index) => streams[index].body.text()))
    if (!text.includes("task.completed")) throw new Error("A stream ended early");
  await dispatcher.close();
}

const WORKLOADS: Record<string, Workload> = {
  "A task of 10 steps, one tool offered": { count: 2000, script: echoing(10), run: tasks({ tools: ["echo"] }) },
  "The same with all default tools": { count: 2000, script: echoing(10), run: tasks({}) },
  "The same with one tool, a concurrency key and a budget": {
    count: 1000,
    script: echoing(10),
    run: tasks({
      tools: ["echo"],
      concurrency: { key: "k", limit: 100 },
      max_total_tokens: 1e6,
      budget: { key: "b", max_cost_usd: 1e6 },
    }),
  },
  "A reply of 1,000 streamed chunks": {
    count: 1000,
    script: { deltas: Array(1000).fill({ content: "word " }) },
    run: tasks({ tools: [] }),
  },
  "A task with three 100 KB tool results": {
    count: 300,
    script: echoing(3, { times: 14_300 }),
    run: tasks({ tools: ["echo"] }),
  },
  "A chat turn": { count: 2000, run: chat },
  "A workflow of 10 nodes": {
    count: 2000,
    run: tasks({ workflow: `nodes: [${nodes}]`, input: { word: "w" }, prompt: undefined }),
  },
  "A task of 3 steps with its own stream, 5,000 open at once": { count: 5000, script: echoing(3), run: watched },
  "A task submitted in a batch": {
    count: 50_000,
    run: (stack, count) => submit(stack, count, { prompt: "Work", queue: "unserved" }),
  },
};

for (const [name, { count: full, script, run }] of Object.entries(WORKLOADS)) {
  if (!name.includes(String(flags.only))) continue;
  await withStack({ script }, async (stack) => {
    const count = scaled(full);
    await stack.spawnAll({ files: echoFile(stack) });
    await stack.client.providers.update("openai", {
      models: [{ id: "scripted", context_window: 1_000_000, price: { input: 1, output: 1 } }],
    });
    await run(stack, Math.ceil(count / 4));
    const [before, startedAt] = [cpuOf(stack), performance.now()];
    await run(stack, count);
    const perSecond = (1000 * count) / (performance.now() - startedAt);
    const cpu = Object.entries(cpuOf(stack)).map(([role, ms]) => [role, (ms - before[role]) / count] as const);
    const parts = cpu.filter(([role]) => role !== "redis").map(([role, ms]) => `${role} ${ms.toFixed(2)}`);
    report(
      name,
      `${cpu.reduce((sum, [, ms]) => sum + ms, 0).toFixed(2)} ms CPU (${parts.join(", ")}); ${perSecond.toFixed(0)} a second`,
    );
  });
}
