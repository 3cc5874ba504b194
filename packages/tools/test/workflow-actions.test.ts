import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { GuardedHttp } from "@taskherd/core/net/http";
import { Workspaces } from "@taskherd/core/workspace/workspaces";
import { describe, expect, test } from "vitest";
import { serve } from "../../core/test/loopback.ts";
import { hostOf } from "../../engine/test/workflow/support.ts";
import { controlTools } from "../src/control.ts";
import { fileActions } from "../src/workflow/files.ts";
import { httpActions } from "../src/workflow/http.ts";
import { temporaryFolder } from "./calls.ts";

const run = (actions, nodes, spec = {}) => {
  const text = JSON.stringify({ nodes: nodes.map((node, index) => ({ name: `n${index}`, ...node })) });
  return hostOf(text, spec, { actions }).run();
};
const failedWith = (text) => ({ status: "failed", error: { message: expect.stringContaining(text) } });

describe("http", () => {
  const call = (server, uses, args = {}, allowed = server.host) =>
    run(httpActions(new GuardedHttp(allowed)), [{ uses, with: { url: server.url, ...args } }]);
  const answering = (status, type, body) =>
    serve((_, response) => response.writeHead(status, { "content-type": type }).end(body));

  test("get escapes its parameters and parses JSON", async () => {
    const server = await answering(200, "application/json", '\uFEFF{"a":1}');
    const args = { url: `${server.url}/find?page=1`, params: { q: "a&b=é" }, headers: { "X-Count": 2 } };
    expect((await call(server, "http.get", args)).output).toEqual({ success: true, status: 200, body: { a: 1 } });
    expect(server.requests).toMatchObject([{ url: "/find?page=1&q=a%26b%3D%C3%A9", headers: { "x-count": "2" } }]);
  });

  test("post sends JSON under the call's idempotency key", async () => {
    const server = await answering(201, "text/plain; charset=latin1", Buffer.from("é", "latin1"));
    expect((await call(server, "http.post", { json: [0] })).output).toEqual({ success: true, status: 201, body: "é" });
    const headers = { "content-type": "application/json", "idempotency-key": "task/n0" };
    expect(server.requests).toMatchObject([{ method: "POST", body: "[0]", headers }]);
  });

  test("an error status fails the run, unless it is allowed", async () => {
    const server = await answering(404, "text/plain", "no such order");
    expect(await call(server, "http.get")).toMatchObject(failedWith("answered HTTP 404. no such order"));
    const { output } = await call(server, "http.get", { allow_errors: true });
    expect(output).toEqual({ success: false, status: 404, body: "no such order" });
  });

  test("a body that is too long is never passed on in part", async () => {
    const server = await answering(200, "text/plain", "x".repeat(5 * 2 ** 20 + 1));
    expect(await call(server, "http.get")).toMatchObject(failedWith("over 5 MiB"));
  });

  test("a post that got no answer pauses, and one that was never sent fails", async () => {
    const server = await serve((request) => request.socket.destroy());
    expect((await call(server, "http.post")).waits[0].on).toMatchObject({ choose: true });
    expect(await call(server, "http.post", {}, "")).toMatchObject(failedWith("not a public address"));
    expect(await call(server, "http.post", { headers: { a: "1\r\nb: 2" } })).toMatchObject(failedWith("header"));
    expect(server.requests).toHaveLength(1);
  });
});

describe("files", () => {
  async function setUp() {
    const workspaces = new Workspaces(temporaryFolder());
    const { workspace } = await workspaces.prepare("user");
    return { workspace, actions: fileActions(workspaces) };
  }
  const read = (path, output) => ({ uses: "file.read", with: { path }, output });

  test("are written and read back, and a missing one is data", async () => {
    const { workspace, actions } = await setUp();
    writeFileSync(join(workspace, "saved.txt"), "\uFEFFé");
    const write = { uses: "file.write", with: { path: "out/a.json", content: { a: 1 } }, output: "written" };
    expect((await run(actions, [write, read("saved.txt", "saved"), read("none", "none")])).output).toEqual({
      written: { success: true, path: "out/a.json" },
      saved: { success: true, content: "é" },
      none: { success: false, content: null, error: expect.stringContaining("does not exist") },
    });
    expect(readFileSync(join(workspace, "out/a.json"), "utf8")).toBe('{"a":1}');
  });

  test.each([
    [read("../../other"), "outside"],
    [read("binary"), "not UTF-8"],
    [{ uses: "file.write", with: { path: "../other", content: "" } }, "outside"],
    [{ uses: "file.write", with: { path: "binary", content: "{{ state.typo }}" } }, "content: is missing"],
  ])("%j fails the run", async (node, message) => {
    const { workspace, actions } = await setUp();
    writeFileSync(join(workspace, "binary"), Buffer.from([0xff]));
    expect(await run(actions, [node])).toMatchObject(failedWith(message));
  });
});

test.each([
  ["silent", { status: "completed", result: "Nothing new", silent: true, output: { a: 1 } }],
  ["failed", failedWith("Nothing new")],
])("finish as %s ends the run", async (status, ending) => {
  const nodes = [{ uses: "finish", with: { summary: "Nothing new", status } }, { uses: "boom" }];
  expect(await run(controlTools(), nodes, { input: { a: 1 } })).toMatchObject(ending);
});

test("the last state must match output_schema", async () => {
  const spec = { output_schema: { type: "object", required: ["total"] } };
  expect((await run([], [{ output: { total: 1 } }], spec)).status).toBe("completed");
  expect((await run([], [{ output: { sum: 1 } }], spec)).error.code).toBe("invalid_output");
});
