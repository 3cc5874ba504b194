import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { call, startApp, startStack } from "#harness";
import { cli, cliJson } from "#harness/cli";

// Each run here starts a database of its own.
vi.setConfig({ testTimeout: 240_000 });

const NO_PROVIDER = { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined, TASKHERD_MODEL: undefined };

test("with no server and no provider, run plays the tour, touches no other task, and keeps an unanswered one", async () => {
  const stack = await startStack({ env: NO_PROVIDER });
  const earlier = await stack.launch("start", { env: { TASKHERD_QUEUES: "other" } });
  const bystander = await stack.client.tasks.create({ prompt: "Not now", tools: [] });
  await earlier.stop();

  const { code, stdout, stderr } = await cli(stack, ["run", "Show me around"]);
  expect([code, stdout]).toEqual([4, ""]);
  expect(stderr).toMatch(/✓ write_file.*What would you like.*taskherd start/s);
  const [, id] = /tasks resume (\S+)/.exec(stderr);

  const answered = await cli(stack, ["run", "-", "--answer", "Sort my mail"], { stdin: "Again" });
  expect(answered.code).toBe(0);
  expect(answered.stdout).toMatch(/^The tour made real tool calls.*Sort my mail.*This is demo:tour/s);

  const later = await stack.launch("start", { env: { TASKHERD_QUEUES: "other" } });
  expect((await stack.client.tasks.get(bystander.id)).status).toBe("queued");
  await later.stop();
  await stack.launch();
  await cliJson(stack, ["tasks", "resume", id, "Water the plants"]);
  expect(await stack.client.tasks.wait(id)).toMatchObject({
    queue: "default",
    result: expect.stringContaining("Water the plants"),
  });
  expect((await stack.client.tasks.fork(id)).queue).toBe("default");
});

test("beside a running server, local modules and imports run in the command's own process", async () => {
  const stack = await startApp({ script: [call("whoami"), ({ results }) => results[0]] });
  const source = `import { action } from "taskherd";
    import { z } from "zod";
    export const whoami = action({ name: "whoami", description: "The process", schema: z.object({}),
      handler: () => { console.log("chatter"); setInterval(() => {}, 1000); return { pid: process.pid }; } });`;
  mkdirSync(join(stack.folder, "flows"));
  const file = stack.file("flows/who.ts", source);
  const nodes = "nodes:\n  - name: ask\n    uses: who.whoami\n    output: who\n";
  stack.file("flows/flow.yaml", `\uFEFFname: who\nimports:\n  - { file: ./who.ts, namespace: who }\n${nodes}`);

  const agent = stack.command(["run", "Who?", "--actions-file", file]);
  expect(await agent.exited, agent.stderr).toBe(0);
  expect(JSON.parse(agent.stdout)).toEqual({ pid: agent.process.pid });

  const flow = stack.command(["run", "flows/flow.yaml", "--input", '{"n": 1}']);
  expect(await flow.exited, flow.stderr).toBe(0);
  expect(JSON.parse(flow.stdout)).toMatchObject({ n: 1, who: { pid: flow.process.pid } });

  // No other worker could go on with it, so it is not left paused.
  const asked = await cli(stack, ["run", "Who?", "--actions-file", file, "--approve-tools", "whoami", "--json"]);
  expect([asked.code, JSON.parse(asked.stdout).status]).toEqual([4, "cancelled"]);
  expect(readdirSync(stack.env.TASKHERD_DATA_DIR).filter((name) => name.startsWith("run-"))).toEqual([]);
});

test("the commands find a started server and its generated key, and miss it once it has stopped", async () => {
  const stack = await startStack({ env: { TASKHERD_ADMIN_KEY: undefined, PORT: "0" }, script: "Hello" });
  const server = await stack.spawn("start");
  const { stdout, stderr } = await cli(stack, ["run", "Greet me"]);
  expect(stdout).toBe("Hello\n");
  expect(stderr).not.toContain("No server");

  const address = join(stack.env.TASKHERD_DATA_DIR, "server.url");
  const env = { TASKHERD_URL: readFileSync(address, "utf8").replace("127.0.0.1", "localhost") };
  expect(await cliJson(stack, ["tasks", "list", "--all"], { env })).toMatchObject([{ result: "Hello" }]);
  await server.kill("SIGTERM");
  expect(existsSync(address)).toBe(false);
  expect((await cli(stack, ["tasks", "list"])).code).toBe(3);
  // A server that was named is never replaced by an embedded one.
  expect((await cli(stack, ["run", "Greet me"], { env })).code).toBe(3);
});
