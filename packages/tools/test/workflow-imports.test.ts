import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describeProblem } from "@taskherd/engine/workflow/problem";
import { expect, test } from "vitest";
import { Registry } from "../src/registry/registry.ts";
import { allowedImports, localImports } from "../src/workflow/imports.ts";
import { Workflows } from "../src/workflow/workflows.ts";
import { temporaryFolder } from "./calls.ts";

const log = { debug() {}, info() {}, warn() {}, error() {} };
const MODULE = "export function registerActions(registry) { registry.hello = () => ({}); }";

function setUp(allowed) {
  const root = realpathSync(temporaryFolder());
  const write = (path, text = MODULE) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  };
  for (const folder of [
    "open",
    "closed",
    "open/data",
    "open/node_modules/x",
    "node_modules/acme",
    "node_modules/other",
  ]) {
    write(`${folder}/index.js`);
  }
  symlinkSync(join(root, "closed/index.js"), join(root, "open/link.js"));
  const registry = new Registry(log);
  const policy = allowed === undefined ? localImports(root) : allowedImports(allowed, join(root, "open/data"), root);
  const workflows = new Workflows(registry, policy, log);
  const problemsOf = async (imports, uses = "hello") => {
    const loaded = await workflows.load(`imports: [${imports}]\nnodes: [{ name: a, uses: ${uses} }]`);
    return loaded.problems(loaded.imported.map(({ name }) => name)).map(describeProblem);
  };
  return { registry, problemsOf, write };
}

test("a caller's workflow imports what the operator lists, for itself only", async () => {
  const { registry, problemsOf } = setUp(" ./open , acme");
  expect(await problemsOf("{ file: ./index.js }")).toEqual([]);
  expect(await problemsOf("{ module: acme, namespace: my }", "my.hello")).toEqual([]);
  expect(await problemsOf("")).toEqual([expect.stringContaining('unknown action "hello"')]);
  expect(registry.action("hello")).toBeUndefined();
});

test.each([
  "file: ../closed/index.js",
  "file: link.js",
  "file: data/index.js",
  "file: node_modules/x/index.js",
  "file: absent.js",
  "module: other",
  "module: acme/../other",
  "module: ./closed/index.js",
])("but not %s", async (wanted) => {
  expect(await setUp("./open,acme").problemsOf(`{ ${wanted} }`)).toEqual([
    expect.stringMatching(/^1:11: imports\[0]: .*TASKHERD_ALLOW_IMPORTS/),
  ]);
});

test("by default it imports nothing, and a wrong list stops the start", async () => {
  expect(await setUp("").problemsOf("{ file: open/index.js }, { module: acme }")).toHaveLength(2);
  expect(() => setUp("./nowhere")).toThrow("neither a package's name nor a folder");
});

test("every failed import of a local file is reported, and tried again later", async () => {
  const { problemsOf, write } = setUp();
  write("empty.js", "export const a = 1;");
  expect(await problemsOf("{ file: late.js }, { file: empty.js }")).toEqual([
    expect.stringMatching(/imports\[0]: .*late.js: not found/),
    expect.stringMatching(/imports\[1]: .*no registerActions/),
  ]);
  expect(await problemsOf("{ file: late.js }")).toHaveLength(1);
  write("late.js");
  expect(await problemsOf("{ file: late.js }")).toEqual([]);
});
