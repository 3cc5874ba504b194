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
import { EXIT, UsageError } from "./exit.ts";
import { globals } from "./globals.ts";
import { readText } from "./read.ts";
import { print, printJson } from "./terminal/output.ts";
import { inert, toJson } from "./terminal/text.ts";

const log = { debug(): void {}, info(): void {}, warn: console.error, error: console.error };

/** Prints every problem of every file, and gives the exit code. */
export async function validate(files: string[], flags: ModuleFlags & { schema?: true }): Promise<number> {
  if (flags.schema) {
    print(toJson(workflowJsonSchema(), globals.json ? undefined : 2));
    return EXIT.ok;
  }
  if (files.length === 0) throw new UsageError("Name a workflow file, or ask for --schema.");
  const registry = new Registry(log);
  // No tool is called, so none needs a database or a shell.
  registry.add(builtinTools({} as Core, {} as Shell), "built-in");
  await loadModules(registry, { modules: flags.actionsModule, files: flags.actionsFile }, log);
  let exitCode: number = EXIT.ok;
  for (const file of files) {
    const workflows = new Workflows(registry, localImports(dirname(resolve(file))), log);
    const { problems: problemsWith, imported } = await workflows.load(await readText(file));
    const problems = problemsWith([...registry.published().tools, ...imported].map(({ name }) => name));
    const valid = problems.length === 0;
    if (!valid) exitCode = EXIT.failed;
    if (globals.json) printJson({ file, valid, problems });
    else
      print(inert(valid ? `${file} is valid.` : problems.map((each) => `${file}:${describeProblem(each)}`).join("\n")));
  }
  return exitCode;
}
