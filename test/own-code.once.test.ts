import { input } from "taskherd";
import { expect, test } from "vitest";
import { z } from "zod";
import { call, startApp, until } from "#harness";
import { overStdio } from "../packages/tools/test/mcp-servers.ts";

test("an input can ignore an event, and each kind of fault is told apart", async () => {
  const schema = z.object({ fields: z.any().optional() });
  const handler = ({ fields }) => (fields === "throw" ? Promise.reject(new Error("no luck")) : fields);
  const stack = await startApp({ actions: [input({ name: "event", schema, handler })] });
  const send = async (name, body) => {
    const { status, body: answer } = await stack.request("POST", `/v1/inputs/${name}`, body);
    return `${status} ${answer.error?.message ?? answer.prompt ?? ""}`;
  };
  expect(await send("event", { fields: { prompt: "Go" } })).toBe("201 Go");
  expect(await stack.client.sendInput("event", {})).toBeUndefined();
  expect(await send("event", [])).toMatch(/^400 .*expected object/);
  expect(await send("evnet", {})).toMatch(/^404 .*Did you mean "event"/);
  expect(await send("event", { fields: "throw" })).toMatch(/^500 .*no luck/);
  expect(await send("event", { fields: { promt: "Go" } })).toMatch(/^500 .*no valid task.*promt/);
  expect((await stack.client.tasks.stats()).total).toBe(1);
});

test("a task uses the MCP reference server, and survives its death in a call", async () => {
  const stack = await startApp({
    script: [
      call("ref__trigger-long-running-operation", { duration: 6, steps: 60 }),
      call("ref__get-sum", { a: 2, b: 3 }),
      ({ results }) => results.join("\n"),
    ],
  });
  const server = overStdio();
  await stack.client.settings.update({ mcpServers: { ref: server.config } });
  await until(async () => (await stack.client.tools.list()).data.some(({ source }) => source === "mcp:ref"));
  const { id } = await stack.client.tasks.create({
    prompt: "Go",
    tools: ["ref.trigger-long-running-operation", "ref.get-sum"],
  });
  const first = server.pid();
  for await (const { type } of stack.client.tasks.events(id)) if (type === "tool.progress") break;
  server.kill();
  expect((await stack.client.tasks.wait(id)).result).toMatch(/operation completed.*\n.*is 5/);
  expect(server.pid()).not.toBe(first);
});
