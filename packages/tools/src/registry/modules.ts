import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { describeIssues } from "@taskherd/contract/problems";
import { type ActionModule, moduleMetadata } from "@taskherd/contract/tools";
import { StartupError } from "@taskherd/core/errors";
import { type Action, isAction } from "@taskherd/engine/actions/action";
import { type Context, isContext } from "@taskherd/engine/actions/context";
import { checkDefinition } from "@taskherd/engine/actions/definition";
import { type Input, isInput } from "@taskherd/engine/actions/input";
import { messageOf } from "@taskherd/engine/errors";
import type { Jiti } from "jiti";
import { type ActionTable, adaptPlain, type Engine, type Log, type PlainAction } from "./plain.ts";
import type { Registry } from "./registry.ts";

export type Import = ({ module: string; file?: undefined } | { file: string; module?: undefined }) & {
  namespace?: string;
};

type Item = Action | Context | Input;

interface Contents {
  exported: Item[];
  assigned: ActionTable;
  metadata: Omit<ActionModule, "source">;
}

/** The command line's modules and then its files, each overriding what came before. */
export function loadModules(
  registry: Registry,
  { modules = [], files = [] }: { modules?: readonly string[]; files?: readonly string[] },
  log: Log,
): Promise<void> {
  const imports = [...modules.map((module) => ({ module })), ...files.map((file) => ({ file }))];
  return loadImports(registry, imports, process.cwd(), log);
}

/** Loads in order, finding files and packages from `folder`. One StartupError names every failure. */
export async function loadImports(
  registry: Registry,
  imports: readonly Import[],
  folder: string,
  log: Log,
): Promise<void> {
  const failures: string[] = [];
  const seen = new Set<string>();
  for (const wanted of imports) {
    const source = wanted.module ?? wanted.file;
    try {
      const path = await locate(wanted, folder);
      const identity = `${wanted.namespace ?? ""} ${path}`;
      if (seen.has(identity)) continue;
      seen.add(identity);
      const engine = { actions: tableOver(registry, {}), log };
      const contents = await contentsOf(path, registry, log);
      for (const add of additions(contents, wanted.namespace, engine)) {
        try {
          registry.add([add()], source);
        } catch (error) {
          failures.push(`${source}: ${messageOf(error)}`);
        }
      }
      registry.modules.push({ ...contents.metadata, source });
    } catch (error) {
      failures.push(`${source}: ${messageOf(error).split("\nRequire stack:")[0]}`);
    }
  }
  if (failures.length > 0) throw new StartupError(`Could not load actions:\n- ${failures.join("\n- ")}`);
}

let loader: Promise<Jiti> | undefined;

async function createLoader(): Promise<Jiti> {
  const [{ createJiti }, taskherd, zod] = await Promise.all([import("jiti"), import("./surface.ts"), import("zod")]);
  // With no node_modules, jiti's cache would be code in a temporary folder that other users can write to.
  return createJiti(import.meta.url, { fsCache: false, virtualModules: { taskherd, zod, "zod/v4": zod } });
}

async function locate({ module, file }: Import, folder: string): Promise<string> {
  loader ??= createLoader();
  if (file !== undefined) {
    const path = resolve(folder, file);
    if (!existsSync(path)) throw new Error(`not found at ${path}`);
    return pathToFileURL(path).href;
  }
  const url = (await loader).esmResolve(module, { parentURL: pathToFileURL(join(folder, "_")), try: true });
  if (!url) throw new Error(`not found from ${folder}. Install the package there`);
  return url;
}

const loaded = new Map<string, Promise<Contents>>();

/** A module runs and registers once in a process, however many workflows import it. */
function contentsOf(url: string, registry: Registry, log: Log): Promise<Contents> {
  const contents = loaded.get(url) ?? read(url, registry, log);
  loaded.set(url, contents);
  contents.catch(() => loaded.delete(url));
  return contents;
}

async function read(url: string, registry: Registry, log: Log): Promise<Contents> {
  const exports = (await (await loader)?.import(url)) as Record<string, unknown>;
  const values = [...Object.values(exports), exports.default].flat();
  const exported = [...new Set(values)].filter((value) => isAction(value) || isContext(value) || isInput(value));
  const register = exports.registerActions;
  if (typeof register !== "function" && exported.length === 0) {
    throw new Error("it exports no registerActions function, and no action(), context() or input()");
  }
  const assigned: ActionTable = Object.create(null);
  const table = tableOver(registry, assigned);
  if (typeof register === "function") await register(table, { actions: table, log });
  const metadata = moduleMetadata.safeParse(exports.metadata ?? {});
  if (!metadata.success) log.warn(`Ignoring the metadata of ${url}: ${describeIssues(metadata.error.issues)}`);
  return { exported, assigned, metadata: metadata.data ?? {} };
}

const plainOf = new WeakMap<Action, PlainAction>();

/** Writes go to `own`. Reads also see what is registered, so that one plain action can call or wrap another. */
function tableOver(registry: Registry, own: ActionTable): ActionTable {
  const find = (name: string | symbol): PlainAction | Action | undefined => {
    if (typeof name !== "string") return undefined;
    if (Object.hasOwn(own, name)) return own[name];
    const action = registry.action(name);
    return action && (plainOf.get(action) ?? action);
  };
  return new Proxy(own, { get: (_, name) => find(name), has: (_, name) => find(name) !== undefined });
}

/** One step for each item, so that a bad one does not hide the next. */
function additions({ exported, assigned }: Contents, namespace: string | undefined, engine: Engine): (() => Item)[] {
  const qualified = (name: string): string => (namespace ? `${namespace}.${name}` : name);
  const renamed = (action: Action, name: string): Action => {
    if (name === action.name) return action;
    checkDefinition("action", name, action);
    return { ...action, name };
  };
  const adapted = (name: string, value: unknown): Item => {
    if (isAction(value)) return renamed(value, name);
    if (isContext(value) || isInput(value)) return value;
    if (typeof value !== "function") throw new Error(`"${name}" must be a function or an action()`);
    const action = adaptPlain(name, value as PlainAction, engine);
    plainOf.set(action, value as PlainAction);
    return action;
  };
  return [
    ...exported.map((item) => () => (isAction(item) ? renamed(item, qualified(item.name)) : item)),
    ...Object.entries(assigned).map(
      ([name, value]) =>
        () =>
          adapted(qualified(name), value),
    ),
  ];
}
