import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, symlinkSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, startApp, until } from "#harness";
import { bearer } from "#harness/users";

const MIB = 1024 * 1024;
const digest = (bytes) => createHash("sha256").update(new Uint8Array(bytes)).digest("hex");

test("files go in and out of the workspace unchanged, up to the limit, and stay inside it", async () => {
  const stack = await startApp({
    script: [call("read_file", { path: "in/Über 100%.json" }), ({ results }) => results[0]],
  });
  const { workspace, tasks } = stack.client;
  const folder = stack.core.workspaces.folders((await stack.client.me()).id).workspace;
  const url = (path) => `${stack.url}/v1/workspace/${path}`;
  const put = (path, body) => fetch(url(path), { method: "PUT", headers: bearer(stack.key), body, duplex: "half" });
  expect((await stack.request("GET", "/v1/workspace")).body).toEqual({ data: [], next_cursor: null });

  const saved = await stack.request("PUT", `/v1/workspace/in/${encodeURIComponent("Über 100%.json")}`, "{not json");
  expect(saved.body).toMatchObject({ name: "Über 100%.json", path: "in/Über 100%.json", type: "file", size: 9 });
  expect((await tasks.wait((await tasks.create({ prompt: "read" })).id)).result).toContain("{not json");
  await workspace.write("in/empty", "");
  expect((await workspace.read("in/empty")).size).toBe(0);
  expect((await workspace.list("in")).data.map(({ path }) => path)).toEqual(["in/empty", "in/Über 100%.json"]);

  await workspace.write("page.html", "<script>1</script>");
  const { headers } = await stack.request("GET", "/v1/workspace/page.html");
  expect(headers.get("content-disposition")).toMatch(/^attachment; filename="page.html"/);
  expect(headers.get("content-security-policy")).toContain("sandbox");

  const largest = randomBytes(50 * MIB);
  expect((await put("big", largest)).status).toBe(200);
  const tooLarge = new Blob([largest, "x"]);
  expect((await put("big", tooLarge)).status).toBe(413);
  expect((await put("big", new Blob([largest, largest]).stream())).status).toBe(413);
  const cut = request(url("big"), { method: "PUT", headers: bearer(stack.key) });
  cut.write("half");
  await until(() => readdirSync(folder).length === 4);
  await once(cut.destroy(), "error");
  await until(() => readdirSync(folder).length === 3);
  expect(digest(await (await workspace.read("big")).arrayBuffer())).toBe(digest(largest));

  symlinkSync(stack.file("outside.txt", "private"), join(folder, "link"));
  const refused = [
    ["GET", "link", 400],
    ["GET", "..%2F..%2F..%2Foutside.txt", 400],
    ["GET", encodeURIComponent(join(stack.folder, "outside.txt")), 404],
    ["GET", "a%00b", 400],
    ["PUT", "..%2Fescaped", 400],
    ["PUT", "in", 400],
    ["PUT", "new/", 400],
    ["PUT", "big/below", 400],
    ["DELETE", "in", 409],
    ["DELETE", "missing", 404],
  ];
  for (const [method, path, status] of refused)
    expect([method, path, (await stack.request(method, `/v1/workspace/${path}`)).status]).toEqual([
      method,
      path,
      status,
    ]);
  await workspace.delete("link");
  expect((await workspace.list()).data.map(({ name, type }) => `${type} ${name}`)).toEqual([
    "file big",
    "directory in",
    "file page.html",
  ]);
});
