import type { Command } from "commander";
import { type ModuleFlags, withModules } from "./options.ts";

export const SERVICES = {
  start: "run the API, the dashboard and a worker in one process",
  api: "run the API and the dashboard",
  worker: "run a worker",
} as const;

export function serviceCommands(program: Command): void {
  for (const role of ["start", "api", "worker"] as const) {
    withModules(program.command(role).description(SERVICES[role])).action(async (flags: ModuleFlags) => {
      await (await import("../serve/serve.ts")).serve(role, flags);
    });
  }

  withModules(program.command("validate [files...]").description("check workflow files, and report every problem"))
    .option("--schema", "print the JSON Schema of a workflow file, for editors")
    .action(async (files: string[], flags: ModuleFlags) => {
      process.exitCode = await (await import("../validate.ts")).validate(files, flags);
    });
}
