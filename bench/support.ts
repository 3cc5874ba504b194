import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { call, type SeenRequest } from "../test/harness/model.ts";
import type { Child } from "../test/harness/servers.ts";
import { type Setup, Stack, type StackOptions } from "../test/harness/stack.ts";
import { cpuSnapshot, memorySnapshot } from "./yardstick/driver/usage.mjs";

export { percentile } from "./yardstick/driver/numbers.mjs";

export const { values: flags } = parseArgs({
  strict: false,
  options: {
    scale: { type: "string", default: "1" },
    setup: { type: "string", default: "redis" },
    only: { type: "string", default: "" },
  },
});

export const scaled = (count: number): number => Math.ceil(count * Number(flags.scale));

export const report = (label: string, value: string): void => console.log(`${label}: ${value}`);

/** With servers of its own, fsync on and default settings. */
export async function openStack(options: Partial<StackOptions>): Promise<Stack> {
  const stack = await Stack.start({ setup: flags.setup as Setup, ...options });
  stack.model.records = false;
  return stack;
}

export async function withStack<T>(options: Partial<StackOptions>, work: (stack: Stack) => Promise<T>): Promise<T> {
  const stack = await openStack(options);
  return work(stack).finally(() => stack.stop());
}

export async function timed(work: () => unknown): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** Milliseconds of CPU so far, by role. */
export function cpuOf({ children, postgres, redis }: Stack): Record<string, number> {
  const servers = Object.entries({ postgres, redis }).flatMap(([role, server]) =>
    server ? [{ role, pid: server.pid() }] : [],
  );
  const { driver: _, ...roles } = cpuSnapshot([
    ...children.map(({ process }) => ({ role: process.spawnargs[2], pid: process.pid })),
    ...servers,
  ]);
  return roles;
}

export const rssOf = ({ process: { pid } }: Child): number => memorySnapshot([{ pid }]).rss;

export const echoFile = (stack: Stack): string[] => [
  stack.file(
    "echo.mjs",
    `import { setTimeout as sleep } from "node:timers/promises";
    import { action } from "taskherd";
    import { z } from "zod";
    const schema = z.object({ text: z.string(), times: z.int().default(1), ms: z.int().optional() });
    const handler = ({ text, times, ms }) => (ms ? sleep(ms, text) : text.repeat(times));
    export const echo = action({ name: "echo", description: "Returns its text.", schema, handler });`,
  ),
];

/** A model that makes that many different calls to `echo`, and then answers. */
export const echoing =
  (steps: number, args = {}) =>
  ({ turn }: SeenRequest) =>
    turn < steps
      ? call("echo", {
          text: `word${"abcdefghij"[turn % 10].repeat(1 + (Math.floor(turn / 10) % 50))}${turn} `,
          ...args,
        })
      : "done";

export async function submit(stack: Stack, count: number, task: object, headers = {}): Promise<{ id: string }[]> {
  const created = [];
  for (let sent = 0; sent < count; sent += 1000) {
    const { status, body } = await stack.request(
      "POST",
      "/v1/tasks/batch",
      { tasks: Array(Math.min(1000, count - sent)).fill(task) },
      headers,
    );
    if (status !== 201) throw new Error(JSON.stringify(body));
    created.push(...body.data.map(({ id }) => ({ id })));
  }
  return created;
}

/** Until no task is queued or running. Throws if any has failed. */
export async function drained(stack: Stack): Promise<void> {
  const has = async (status: string) =>
    (await stack.request("GET", `/v1/tasks?user_id=all&kind=agent,workflow,chat&limit=1&status=${status}`)).body
      .data[0];
  while ((await has("queued")) || (await has("running")) || (await has("queued"))) await sleep(50);
  const failed = await has("failed");
  if (failed) throw new Error(`A task failed: ${failed.error.message}`);
}
