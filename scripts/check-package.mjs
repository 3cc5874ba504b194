// Installs the package outside the checkout, and uses it as a new user would.
// node scripts/check-package.mjs [--global] [spec]    The default spec is what `npm pack` makes.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const { values, positionals } = parseArgs({ options: { global: { type: "boolean" } }, allowPositionals: true });
const root = fileURLToPath(new URL("..", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "taskherd-package-"));
const prefix = join(folder, "global");
const bin = join(values.global ? join(prefix, "bin") : join(folder, "node_modules/.bin"), "taskherd");
// Nothing else is inherited, so that no real provider or server is reached.
const env = { PATH: process.env.PATH, HOME: folder, PORT: "0" };

const run = (command, args, options) =>
  execFileSync(command, args, { cwd: folder, encoding: "utf8", stdio: "pipe", timeout: 600_000, ...options });
const taskherd = (...args) => run(bin, args, { env });
const write = (name, text) => writeFileSync(join(folder, name), text);

const ACTIONS = `import { action } from "taskherd";
import { z } from "zod";
export const double = action({
  name: "double",
  description: "Doubles a number",
  schema: z.object({ n: z.number() }),
  handler: ({ n }) => ({ n: n * 2 }),
});`;

const FLOW = `name: doubling
imports: [{ file: ./actions.ts, namespace: my }]
nodes: [{ name: twice, uses: my.double, with: { n: "{{ state.n }}" }, output: doubled }]`;

const PROGRAM = `import { createClient } from "taskherd/client";
import { call, testTask } from "taskherd/testing";
const { status } = await createClient().tasks.run({ prompt: "Hello", tools: [] });
const { result } = await testTask({ prompt: "Hello" }, { script: [call("finish", { summary: "tested" })] });
console.log(status, result);`;

const TYPED = `import { createClient, type Task } from "taskherd";
import { double } from "./actions.js";
export const task: Task = await createClient().tasks.run({ prompt: double.name });
// @ts-expect-error: a priority is a number
await createClient().tasks.create({ priority: "high" });`;

function install() {
  const pack = () => JSON.parse(run("npm", ["pack", "--json", "--pack-destination", folder], { cwd: root }));
  const spec = positionals[0] ?? join(folder, pack()[0].filename);
  write("package.json", '{"private": true, "type": "module"}');
  const where = values.global ? ["--global", "--prefix", prefix] : [];
  run("npm", ["install", spec, ...where, "--prefer-offline", "--no-audit", "--no-fund"]);
}

function checkRun() {
  assert.match(taskherd("run", "Show me around", "--answer", "Count sheep"), /real tool calls.*Count sheep/s);
  write("actions.ts", ACTIONS);
  write("flow.yaml", FLOW);
  assert.equal(JSON.parse(taskherd("run", "flow.yaml", "--input", '{"n": 21}')).doubled.n, 42);
}

async function checkServer(url) {
  const page = await (await fetch(url)).text();
  const script = await fetch(new URL(/<script[^>]* src="([^"]+)"/.exec(page)[1], url));
  assert.match(script.headers.get("content-type"), /javascript/);
  assert.ok((await script.text()).length > 10_000);
  assert.equal(JSON.parse(taskherd("tasks", "stats", "--json")).counts.completed, 2);
  if (values.global) return;
  write("program.mts", PROGRAM);
  write("program.mjs", PROGRAM);
  const variables = { ...env, TASKHERD_URL: url, TASKHERD_API_KEY: taskherd("keys", "create").trim() };
  assert.equal(run(process.execPath, ["program.mjs"], { env: variables }), "completed tested\n");
  write("typed.ts", TYPED);
  const tsc = join(root, "node_modules/typescript/bin/tsc");
  run(process.execPath, [tsc, "--noEmit", "--strict", "--module", "nodenext", "typed.ts", "program.mts"]);
}

async function whileServing(check) {
  const server = spawn(bin, ["start"], { cwd: folder, env, stdio: ["ignore", "ignore", "pipe"], timeout: 120_000 });
  const exited = once(server, "exit");
  const lines = [];
  try {
    for await (const line of createInterface(server.stderr)) {
      const url = /running at (\S+)/.exec(line)?.[1];
      if (url) return await check(url);
      lines.push(line);
    }
    throw new Error(`taskherd start ended:\n${lines.join("\n")}`);
  } finally {
    server.kill();
    await exited;
  }
}

try {
  install();
  checkRun();
  await whileServing(checkServer);
  console.log(
    `The package works, installed ${values.global ? "globally" : "locally"} on Node ${process.versions.node}.`,
  );
} finally {
  rmSync(folder, { recursive: true, force: true });
}
