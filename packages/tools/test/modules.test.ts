import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { StartupError } from "@taskherd/core/errors";
import { expect, test, vi } from "vitest";
import { loadImports, loadModules } from "../src/registry/modules.ts";
import { Registry } from "../src/registry/registry.ts";
import { caller, temporaryFolder } from "./calls.ts";

/** A folder that holds only these files, and a registry to load them into. */
function project(files) {
  const folder = temporaryFolder();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  const log = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
  const registry = new Registry(log);
  const load = (...imports) => loadImports(registry, imports, folder, log);
  const value = async (name, args = {}, state = {}) => (await caller(registry)(name, args, { state })).value;
  return { folder, log, registry, load, value };
}

const GREET = `import { action } from "taskherd";
import { z } from "zod";
export const greet = action({
  name: "greet", description: "Greet", schema: z.object({ who: z.string() }), handler: ({ who }) => "Héllo " + who,
});`;
const giving = (name, value) => `export function registerActions(registry) { registry["${name}"] = () => "${value}"; }`;

test("a TypeScript file with no node_modules imports taskherd, zod and its neighbours", async () => {
  const { load, registry, value } = project({
    "lib/tax.ts": "export enum Rate { Full = 2 }\nexport const taxed = (net: number): number => net * Rate.Full;",
    "actions.ts": `import { type ActionContext, action, context, input } from "taskherd";
      import * as z from "zod";
      import { taxed } from "./lib/tax.js";
      const schema = z.object({ net: z.number() });
      await Promise.resolve();
      export const price = action({ name: "price", description: "Price", schema, handler: (a, _: ActionContext) => taxed(a.net) });
      export const shop = context({ type: "shop", schema: z.object({}) });
      export default [input({ name: "order", schema, handler: () => {} })];`,
  });
  await load({ file: "actions.ts" });
  expect(await value("price", { net: 21 })).toBe(42);
  expect(registry.published()).toMatchObject({ contexts: [{ type: "shop" }], inputs: [{ name: "order" }] });
});

test.each([
  ["a.js", GREET],
  ["a.mjs", GREET],
  ["a.mts", GREET],
  ["my actions #1.ts", `\uFEFF${GREET.replaceAll("\n", "\r\n")}`],
  ["a.js", GREET.replace("{ z }", "z").replace("export const greet =", "export default")],
  ["a.cjs", GREET.replace(/import (.*) from (.*);/g, "const $1 = require($2);").replace("export const ", "exports.")],
])("%s loads: %#", async (file, text) => {
  const { load, value } = project({ [file]: text });
  await load({ file });
  expect(await value("greet", { who: "you" })).toBe("Héllo you");
});

test("packages load before files, and a later one overrides with a warning", async () => {
  const { folder, registry, log, value } = project({
    "node_modules/acme/package.json": '{"type":"module","exports":{"import":"./main.js"}}',
    "node_modules/acme/main.js": `${GREET}\n${giving("who", "acme")}\nexport const metadata = { version: "1.2.0" };`,
    "first.js": giving("who", "first"),
    "second.js": giving("who", "second"),
  });
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(folder);
  await loadModules(registry, { files: ["first.js", "second.js", "./first.js"], modules: ["acme"] }, log);
  cwd.mockRestore();
  expect(await value("who")).toBe("second");
  expect(log.warn.mock.calls.flat()).toEqual([
    'The action "who" from first.js overrides the one from acme',
    'The action "who" from second.js overrides the one from first.js',
  ]);
  expect(registry.modules[0]).toEqual({ source: "acme", version: "1.2.0" });
});

test("a module registers once, under each namespace that it is imported with", async () => {
  const { load, log, value } = project({
    "text.js": `${GREET}\nexport async function registerActions(registry, engine) {
      engine.log.info("registering");
      registry.hello = greet;
      registry.words = (state, { text }) => text.split(" ").length + state.extra;
    }`,
  });
  await load({ file: "text.js", namespace: "a" }, { file: "text.js", namespace: "b" });
  expect(await value("a.words", { text: "x y" }, { extra: 1 })).toBe(3);
  expect([await value("b.greet", { who: "b" }), await value("b.hello", { who: "c" })]).toEqual(["Héllo b", "Héllo c"]);
  expect(log.info).toHaveBeenCalledTimes(1);
});

test("a plain action can wrap an earlier one, and cannot change the state in place", async () => {
  const { load, value } = project({
    "a.js": giving("who", "inner"),
    "b.js": `export function registerActions(registry) {
      const inner = registry.who;
      registry.who = (state) => { state.list.push(inner()); return state.list; };
    }`,
  });
  await load({ file: "a.js" }, { file: "b.js" });
  const state = { list: ["first"] };
  expect(await value("who", {}, state)).toEqual(["first", "inner"]);
  expect(state).toEqual({ list: ["first"] });
});

test("every failure is reported at once, each with its source", async () => {
  const files = {
    "empty.js": "export const x = 1;",
    "syntax.ts": "export const a = 1;\nexport const = ;",
    "throws.mjs": 'throw new Error("no database");',
    "register.js": 'export function registerActions() { throw new Error("no licence"); }',
    "needs.ts": 'import "left-out"; export function registerActions() {}',
    "values.js": 'export function registerActions(r) { r.number = 1; r["a b"] = () => 1; }',
    "typo.ts": GREET.replace("description", "descripton"),
  };
  const imports = [{ file: "absent.js" }, { module: "absent" }, ...Object.keys(files).map((file) => ({ file }))];
  const error = await project(files)
    .load(...imports)
    .catch((error) => error);
  expect(error).toBeInstanceOf(StartupError);
  expect(error.message.split("\n- ").slice(1)).toEqual(
    [
      /^absent\.js: not found at /,
      /^absent: not found from .*Install/,
      /^empty\.js: it exports no registerActions/,
      /^syntax\.ts: .*syntax\.ts:2:13/s,
      /^throws\.mjs: no database$/,
      /^register\.js: no licence$/,
      /^needs\.ts: Cannot find module 'left-out'$/,
      /^values\.js: "number" must be a function/,
      /^values\.js: action "a b": a name is/,
      /^typo\.ts: .*Did you mean "description"/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});
