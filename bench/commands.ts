// What heavy commands cost the other tasks of a real worker, and its memory. Linux only.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../test/harness/model.ts";
import { openStack, percentile, scaled } from "./support.ts";

const commands = scaled(50);
const script = [
  ({ prompt }) => call(...(JSON.parse(prompt.split("\n")[0]) as [string, object])),
  ({ results }) => results[0].slice(-200),
];
const stack = await openStack({ setup: "postgres", script, env: { TASKHERD_SHELL: "sandbox" } });

async function run(tool: string, args: object, expected: RegExp): Promise<void> {
  const { result, error } = await stack.client.tasks.run({ prompt: JSON.stringify([tool, args]) });
  if (!expected.test(result ?? "")) throw new Error(`${tool} gave ${result ?? error?.message}`);
}

async function bystanders(): Promise<string> {
  const times: number[] = [];
  while (times.length < scaled(200)) {
    const startedAt = performance.now();
    await run("read_file", { path: "note" }, /hello/);
    times.push(performance.now() - startedAt);
  }
  return [50, 99].map((rank) => `p${rank} ${percentile(times, rank).toFixed(0)} ms`).join(", ");
}

try {
  const [, worker] = await stack.spawnAll();
  const { workspace } = stack.client;
  const memory = (field: string): string =>
    (
      Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${worker.process.pid}/status`, "utf8"))?.[1]) /
      1024
    ).toFixed(0);
  await workspace.write("note", "hello");
  await workspace.write("started/.keep", "");
  await bystanders();
  console.log(`a task of three steps, alone: ${await bystanders()}`);

  console.log(`peak worker memory before: ${memory("VmHWM")} MiB`);
  for (let round = 1; round <= 10; round++) {
    await run("shell", { command: "yes" }, /MiB of output/);
    await run("shell", { command: "truncate -s 1G big; cat big" }, /MiB of output/);
    await run("read_file", { path: "big" }, /./);
    if (round === 1 || round === 10)
      console.log(`peak after ${round} x (yes, cat and read_file of 1 GB): ${memory("VmHWM")} MiB`);
  }

  const slow = Array.from({ length: commands }, (_, n) =>
    run(
      "shell",
      { command: `touch started/${n}; until [ -e go ]; do sleep 3; done; echo through`, timeout: 600_000 },
      /through/,
    ),
  );
  while ((await workspace.list("started", { limit: 500 })).data.length <= commands) await sleep(100);
  console.log(`the same task beside ${commands} slow commands: ${await bystanders()}`);
  await workspace.write("go", "");
  await Promise.all(slow);
} finally {
  await stack.stop();
}
