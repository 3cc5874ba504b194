#!/usr/bin/env node
import { StartupError } from "@taskherd/core/errors";
import { Command } from "commander";
import { description, version } from "../../../package.json" with { type: "json" };
import { loadDotenv } from "./dotenv.ts";
import type { ModuleFlags } from "./serve/serve.ts";

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

const withModules = (command: Command): Command =>
  command
    .option("--actions-module <package>", "load actions from a package (repeatable)", collect)
    .option("--actions-file <path>", "load actions from a file (repeatable)", collect);

const program = new Command("taskherd").description(description).version(version);

const SERVICES = {
  start: "run the API, the dashboard and a worker in one process",
  api: "run the API and the dashboard",
  worker: "run a worker",
} as const;

// Each command loads its own code, so that the short ones start quickly.
for (const role of ["start", "api", "worker"] as const) {
  withModules(program.command(role).description(SERVICES[role])).action(async (flags: ModuleFlags) => {
    await (await import("./serve/serve.ts")).serve(role, flags);
  });
}

withModules(program.command("validate [files...]").description("check workflow files, and report every problem"))
  .option("--schema", "print the JSON Schema of a workflow file, for editors")
  .action(async (files: string[], flags: ModuleFlags) => {
    const exitCode = await (await import("./validate.ts")).validate(files, flags);
    // An imported module may have left a timer or a socket behind.
    process.stdout.write("", () => process.exit(exitCode));
  });

try {
  loadDotenv();
  await program.parseAsync();
} catch (error) {
  const isOperators = error instanceof StartupError || (error as NodeJS.ErrnoException).syscall !== undefined;
  console.error(isOperators ? `taskherd: ${(error as Error).message}` : error);
  process.exit(1);
}
