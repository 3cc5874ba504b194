#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { description, version } from "../../../package.json" with { type: "json" };
import { runCommand } from "./commands/run.ts";
import { serviceCommands } from "./commands/services.ts";
import { loadDotenv } from "./dotenv.ts";
import { EXIT, exit, report } from "./exit.ts";
import { globals } from "./globals.ts";

const program = new Command("taskherd")
  .description(description)
  .version(version)
  .option("--json", "print JSON, one value a line")
  .option("--user <external id>", "with an admin's key, act for this user")
  .option("--no-input", "never ask in the terminal")
  .option("--no-color", "print no colours")
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError("Add --help to see the usage.")
  .exitOverride()
  .hook("preAction", () => void Object.assign(globals, program.opts()));

// What is heavy is imported inside a command's action, so that the others start quickly.
for (const add of [runCommand, serviceCommands]) add(program);

try {
  await loadDotenv();
  await program.parseAsync();
} catch (error) {
  process.exitCode = error instanceof CommanderError ? error.exitCode && EXIT.usage : report(error);
}
exit();
