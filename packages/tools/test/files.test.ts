import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { Workspaces } from "@taskherd/core/workspace/workspaces";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { fileTools } from "../src/files.ts";
import { caller, refusal, temporaryFolder } from "./calls.ts";

async function setUp() {
  const workspaces = new Workspaces(temporaryFolder());
  const onSkillLoaded = vi.fn();
  await workspaces.write("anna", "secret.txt", "MARKER");
  const call = caller(fileTools({ workspaces, onSkillLoaded }));
  return {
    workspaces,
    onSkillLoaded,
    call,
    other: workspaces.folders("anna").workspace,
    ...(await workspaces.prepare("ann")),
  };
}

test("write, list, read and delete", async () => {
  const { call, workspaces } = await setUp();
  expect((await call("write_file", { path: "b/c.txt", content: "héllo" })).details).toEqual({
    path: "b/c.txt",
    size: 6,
  });
  await call("write_file", { path: "~/a.txt", content: "" });
  expect(await call("list_files", { path: "." })).toMatchObject({
    text: "[file] a.txt\n[dir] b",
    details: { count: 2 },
  });
  expect((await call("read_file", { path: "b/c.txt" })).text).toBe("héllo");
  expect(await text((await workspaces.stream("ann", "b/c.txt")).stream)).toBe("héllo");
  expect(await call("read_file", { path: "b" })).toMatchObject(refusal(/is a directory/));
  expect(await call("write_file", { path: "b", content: "" })).toMatchObject(refusal(/is a directory/));
  expect(await call("list_files", { path: "a.txt" })).toMatchObject(refusal(/not a directory/));
  await expect(workspaces.delete("ann", "b")).rejects.toMatchObject({ status: 409 });
  await workspaces.delete("ann", "b/c.txt");
  await expect(workspaces.read("ann", "b/c.txt")).rejects.toMatchObject({ status: 404 });
});

test("a failed write leaves the old file and nothing else; a good one keeps its mode", async () => {
  const { workspaces, workspace } = await setUp();
  const script = join(workspace, "run.sh");
  fs.writeFileSync(script, "old", { mode: 0o755 });
  const upload = Readable.from([Buffer.from("1234"), Buffer.from("5678")]);
  await expect(workspaces.write("ann", "run.sh", upload, 7)).rejects.toMatchObject({ status: 413 });
  expect([fs.readdirSync(workspace), fs.readFileSync(script, "utf8")]).toEqual([["run.sh"], "old"]);
  await workspaces.write("ann", "run.sh", "new");
  expect(fs.statSync(script).mode & 0o100).toBe(0o100);
});

test("paths and links cannot leave the user's folders", async () => {
  const { call, workspace, other } = await setUp();
  fs.symlinkSync(other, join(workspace, "folder"));
  fs.symlinkSync("../anna/secret.txt", join(workspace, "file"));
  fs.symlinkSync("../anna/new.txt", join(workspace, "dangling"));
  for (const path of [
    "../anna/secret.txt",
    `${other}/secret.txt`,
    "folder/secret.txt",
    "folder",
    "file",
    "dangling",
    "..",
  ]) {
    for (const tool of ["read_file", "write_file", "edit_file", "list_files"]) {
      const args = { path, content: "x", edits: [{ oldText: "MARKER", newText: "x" }] };
      expect(await call(tool, args)).toMatchObject(refusal(/outside the workspace/));
    }
  }
});

test("links inside the workspace work; loops and FIFOs are refused", async () => {
  const { call, workspace } = await setUp();
  fs.symlinkSync("real", join(workspace, "alias"));
  fs.symlinkSync("loop", join(workspace, "loop"));
  execFileSync("mkfifo", [join(workspace, "fifo")]);
  await call("write_file", { path: "alias/a.txt", content: "through" });
  expect((await call("read_file", { path: "real/a.txt" })).text).toBe("through");
  expect(await call("read_file", { path: "loop" })).toMatchObject(refusal(/too many/));
  expect(await call("read_file", { path: "fifo" })).toMatchObject(refusal(/not a regular file/));
  expect(await call("list_files", { path: "fifo" })).toMatchObject(refusal(/not a directory/));
});

test("a link that a running process swaps in leads nowhere", async () => {
  const { workspaces, workspace, other } = await setUp();
  await workspaces.write("ann", "top/real/secret.txt", "mine");
  fs.symlinkSync(other, join(workspace, "top/link"));
  const swap = `console.log(); for (;;) for (const name of ["real", "link"]) {
    try { fs.renameSync(name, "x"); fs.renameSync("x", name); } catch { fs.rmSync("x", { recursive: true, force: true }); } }`;
  const swapper = spawn(process.execPath, ["-e", `for (;;) try { ${swap} } catch {}`], { cwd: join(workspace, "top") });
  await once(swapper.stdout, "data");
  const seen = new Set();
  const attempt = async () => {
    seen.add(
      await workspaces.read("ann", "top/x/secret.txt").then(
        ({ bytes }) => `${bytes}`,
        (error) => error.status,
      ),
    );
    await workspaces.delete("ann", "top/x/only-theirs").catch(() => {});
  };
  try {
    fs.writeFileSync(join(other, "only-theirs"), "");
    for (let round = 0; round < 500 || !seen.has("mine") || !seen.has(400); round++) await attempt();
    for (let round = 0; round < 200; round++) await workspaces.write("ann", "top/x/planted", "").catch(() => {});
  } finally {
    swapper.kill();
    await once(swapper, "exit");
  }
  expect(seen).not.toContain("MARKER");
  expect(fs.readdirSync(other).sort()).toEqual(["only-theirs", "secret.txt"]);
});

test("pages join up to the whole text, wherever they fall", async () => {
  const { call, workspace } = await setUp();
  const pagesJoin = fc.asyncProperty(
    fc.string({ unit: "binary" }),
    fc.integer({ min: 1, max: 9 }),
    async (content, limit) => {
      fs.writeFileSync(join(workspace, "f"), content);
      let read = "";
      for (let offset = 0; offset >= 0; ) {
        const [page, next] = (await call("read_file", { path: "f", offset, limit })).text.split(
          /\n\n\[Cut.*offset=(\d+)\.\]$/,
        );
        read += page;
        offset = Number(next ?? -1);
      }
      expect(read).toBe(content);
    },
  );
  await fc.assert(pagesJoin, { seed: 1, numRuns: 30 });
});

test("a 1 GB file is read a page at a time, and refused for editing", async () => {
  const { call, workspace } = await setUp();
  fs.writeFileSync(join(workspace, "big"), "");
  fs.truncateSync(join(workspace, "big"), 1e9);
  fs.appendFileSync(join(workspace, "big"), "end");
  expect((await call("read_file", { path: "big" })).text).toMatch(/offset=99000\.\]$/);
  expect((await call("read_file", { path: "big", offset: 1e9 })).text).toBe("end");
  expect(await call("edit_file", { path: "big", edits: [{ oldText: "end", newText: "" }] })).toMatchObject(
    refusal(/limit/),
  );
});

test.each([
  [
    "one two",
    [
      ["two", "$& one"],
      ["one", "1"],
    ],
    "1 $& one",
  ],
  ["\ufeffa\r\nb\r\nc", [["a\nb", "a\nx\nb"]], "\ufeffa\r\nx\r\nb\r\nc"],
  [
    "abc",
    [
      ["a", "x"],
      ["z", "y"],
    ],
    /edits\[1\].*0 matches/,
  ],
  ["aaa", [["aa", "x"]], /edits\[0\].*2 matches/],
  ["abc", [["", "x"]], /empty/],
  [
    "abc",
    [
      ["ab", "x"],
      ["bc", "y"],
    ],
    /overlap/,
  ],
  ["abc", [["b", "b"]], /unchanged/],
  ["abc", [], /edits/],
  [Buffer.from("caf\xe9", "latin1"), [["caf", "x"]], /not UTF-8/],
])("edit_file on %j with %j", async (before, pairs, after) => {
  const { call, workspace } = await setUp();
  fs.writeFileSync(join(workspace, "f"), before);
  const result = await call("edit_file", {
    path: "f",
    edits: pairs.map(([oldText, newText]) => ({ oldText, newText })),
  });
  const refused = after instanceof RegExp;
  expect(result).toMatchObject(refused ? refusal(after) : { details: { editsApplied: pairs.length } });
  expect(fs.readFileSync(join(workspace, "f"))).toEqual(Buffer.from(refused ? before : after));
});

test("reading SKILL.md in a skills folder loads the skill", async () => {
  const { call, onSkillLoaded, agentSkills, installedSkills } = await setUp();
  const installed = join(installedSkills, "acme/pdf");
  fs.mkdirSync(installed, { recursive: true });
  fs.writeFileSync(join(installed, "SKILL.md"), "Run {baseDir}/a and {baseDir}/b");
  const loaded = await call("read_file", { path: `${installed}/SKILL.md` });
  expect(loaded.text).toBe(`Skill folder: ${installed}\n\nRun ${installed}/a and ${installed}/b`);
  expect(loaded.details).toMatchObject({ skillLoad: true, skillName: "pdf" });
  expect(await call("write_file", { path: `${installed}/SKILL.md`, content: "" })).toMatchObject(refusal(/read-only/));

  for (const path of [`${agentSkills}/mine/SKILL.md`, "notes/SKILL.md"]) {
    await call("write_file", { path, content: "text" });
    await call("read_file", { path });
  }
  expect(onSkillLoaded.mock.calls).toEqual([
    ["ann", loaded.details.skillId],
    ["ann", expect.not.stringContaining(loaded.details.skillId)],
  ]);
});
