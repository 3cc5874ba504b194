import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { actionOf } from "../src/mcp/actions.ts";
import { Server } from "../src/mcp/server.ts";
import { McpServers } from "../src/mcp/servers.ts";
import { Registry } from "../src/registry/registry.ts";
import { caller, refusal } from "./calls.ts";
import { overHttp, overStdio } from "./mcp-servers.ts";

const SLOW = "ref.trigger-long-running-operation";

async function connect(config) {
  const log = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const registry = new Registry(log);
  const servers = new McpServers(registry, log);
  onTestFinished(() => servers.close());
  await servers.follow({ ref: config });
  return { registry, servers, call: caller(registry), warnings: () => log.warn.mock.calls.join("\n") };
}

afterEach(() => vi.unstubAllEnvs());

describe.each([
  ["stdio", overStdio],
  ["Streamable HTTP", overHttp],
])("over %s", (_, start) => {
  test("the reference server's tools are offered and called", async () => {
    const { registry, call } = await connect((await start()).config);
    const tools = Object.fromEntries(registry.published().tools.map((tool) => [tool.name, tool]));
    expect(tools["ref.get-sum"]).toMatchObject({ source: "mcp:ref", idempotent: true });
    expect(tools["ref.get-sum"].parameters.required).toEqual(["a", "b"]);
    expect(tools["ref.toggle-simulated-logging"].idempotent).toBe(false);

    expect((await call("ref__get-sum", { a: 2, b: 3 })).text).toMatch(/is 5/);
    expect(await call("ref.get-sum", { a: "two" })).toMatchObject(refusal(/number/));
    expect((await call("ref.get-structured-content", { location: "Chicago" })).details).toHaveProperty("humidity");
    expect((await call("ref.get-tiny-image", {})).text).toMatch(/\[image\/png content, not shown\]/);

    const stop = new AbortController();
    const stopped = call(SLOW, { duration: 50, steps: 1000 }, { signal: stop.signal, progress: () => stop.abort() });
    expect(await stopped).toMatchObject(refusal(/abort/));
  });

  test("a call that is not idempotent is not repeated when the server dies in it", async () => {
    const server = await start();
    const log = { debug() {}, warn() {} };
    // The reference server's only slow tool is read-only, so the same tool is offered here without that hint.
    const own = new Server("own", server.config, new Registry(log), log);
    onTestFinished(() => own.retire());
    const slow = actionOf(own, { name: SLOW.slice(4), inputSchema: { type: "object" } });
    const progress = vi.fn().mockImplementationOnce(server.kill);
    const result = await caller([slow])(slow.name, { duration: 50, steps: 1000 }, { progress });
    expect(result).toMatchObject({ ...refusal(/gave no answer.*outcome is unknown/), unknown: true });
  });
});

test("an idempotent call starts a server that died in it again", async () => {
  const server = overStdio();
  const { call, warnings } = await connect(server.config);
  const progress = vi.fn().mockImplementationOnce(server.kill);
  expect((await call(SLOW, { duration: 5, steps: 50 }, { progress })).text).toMatch(/completed/);
  expect(warnings()).toMatch(/"ref" has gone/);
});

test("a command gets its own variables and none of ours, and its secrets are masked", async () => {
  vi.stubEnv("TASKHERD_ENCRYPTION_KEY", "ours-alone");
  const harmless = { REGION: "north-east", ROOT: "/srv/shared/files", SITE: "https://wiki.example/team" };
  const env = { ...harmless, API_TOKEN: "t0ps3cret", DB: "postgres://app:hunter2@db/app" };
  const { call } = await connect(overStdio({ env }).config);
  const { text } = await call("ref.get-env", {});
  expect(JSON.parse(text)).toMatchObject({ ...harmless, API_TOKEN: "***", DB: "***" });
  expect(text).not.toMatch(/ours-alone/);
});

test("a change of settings replaces the server once its calls have ended", async () => {
  const server = overStdio();
  const { registry, servers, call } = await connect(server.config);
  const first = server.pid();
  const slow = call(SLOW, { duration: 0.5, steps: 1 });
  await servers.follow({ ref: { ...server.config } });
  expect(server.pid()).toBe(first);

  await servers.follow({ ref: { ...server.config, approval: true } });
  expect((await call("ref.echo", { message: "hi" })).on.ask).toMatchObject({ kind: "approval", tool: "ref.echo" });
  expect((await slow).text).toMatch(/completed/);
  await expect.poll(() => isAlive(first), { timeout: 60_000 }).toBe(false);

  await servers.follow({});
  expect(registry.published().tools).toEqual([]);
});

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("a server that is down did not run the call, and one that restarted gets a new session", async () => {
  const first = await overHttp();
  const { call } = await connect(first.config);
  await first.kill();
  await expect.poll(() => call("ref.echo", { message: "" }), { timeout: 60_000 }).toMatchObject(refusal(/did not run/));
  await overHttp(first.port);
  expect((await call("ref.echo", { message: "back" })).text).toBe("Echo: back");
});

test("a server that cannot be used is named in a warning, without its credentials", async () => {
  const { config } = await overHttp();
  const refused = await connect({ ...config, headers: { Authorization: "Bearer wrong-token" } });
  expect(refused.warnings()).toMatch(/"ref" is not reachable.*Bearer \*\*\* is not valid/);
  expect((await connect({ command: "no-such-program" })).warnings()).toMatch(/no-such-program ENOENT/);
  const broken = await connect({ command: "sh", args: ["-c", "echo 'needs a licence' >&2; read request"] });
  expect(broken.warnings()).toMatch(/last output: needs a licence/);
});

test("names that models would refuse are made fit, and stay apart", () => {
  const names = ["files/read", "files read", "x".repeat(100), "x".repeat(101)].map(
    (name) => actionOf({ name: "ref" }, { name, inputSchema: { type: "object" } }).name,
  );
  expect(new Set(names).size).toBe(4);
  for (const name of names) expect(name.replace(".", "__")).toMatch(/^[\w-]{1,64}$/);
});
