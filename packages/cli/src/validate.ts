import { dirname, resolve } from "node:path";
import type { Core } from "@taskherd/core/core";
import { describeProblem } from "@taskherd/engine/workflow/problem";
import { workflowJsonSchema } from "@taskherd/engine/workflow/schema";
import { builtinTools } from "@taskherd/tools/builtins";
import { loadModules } from "@taskherd/tools/registry/modules";
import { Registry } from "@taskherd/tools/registry/registry";
import type { Shell } from "@taskherd/tools/shell/shell";
import { localImports } from "@taskherd/tools/workflow/imports";
import { Workflows } from "@taskherd/tools/workflow/workflows";
import type { ModuleFlags } from "./commands/options.ts";
import { UsageError } from "./exit.ts";
import { readText } from "./read.ts";

const log = { debug(): void {}, info(): void {}, warn: console.error, error: console.error };

/** Prints every problem of every file, and gives the exit code. */
export async function validate(files: string[], flags: ModuleFlags & { schema?: true }): Promise<number> {
  if (flags.schema) {
    console.log(JSON.stringify(workflowJsonSchema(), null, 2));
    return 0;
  }
  if (files.length === 0) throw new UsageError("Name a workflow file, or ask for --schema.");
  const registry = new Registry(log);
  // No tool is called, so none needs a database or a shell.
  registry.add(builtinTools({} as Core, {} as Shell), "built-in");
  await loadModules(registry, { modules: flags.actionsModule, files: flags.actionsFile }, log);
  let exitCode = 0;
  for (const file of files) {
    const workflows = new Workflows(registry, localImports(dirname(resolve(file))), log);
    const { problems: problemsWith, imported } = await workflows.load(await readText(file));
    const problems = problemsWith([...registry.published().tools, ...imported].map(({ name }) => name));
    for (const problem of problems) console.log(`${file}:${describeProblem(problem)}`);
    if (problems.length > 0) exitCode = 1;
    else console.log(`${file} is valid.`);
  }
  return exitCode;
}
