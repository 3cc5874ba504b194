#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { description, version } from "../../../package.json" with { type: "json" };
import { chatCommand } from "./commands/chat.ts";
import { cronjobCommands } from "./commands/cronjobs.ts";
import { fleetCommands } from "./commands/fleet.ts";
import { keyCommands } from "./commands/keys.ts";
import { operateCommands } from "./commands/operate.ts";
import { withExamples } from "./commands/options.ts";
import { reminderCommands } from "./commands/reminders.ts";
import { runCommand } from "./commands/run.ts";
import { secretCommands } from "./commands/secrets.ts";
import { SERVICES, serviceCommands } from "./commands/services.ts";
import { settingCommands } from "./commands/settings.ts";
import { taskCommands } from "./commands/tasks.ts";
import { userCommands } from "./commands/users.ts";
import { loadDotenv } from "./dotenv.ts";
import { EXIT, exit, report } from "./exit.ts";
import { globals } from "./globals.ts";
import { tuneV8 } from "./serve/v8.ts";

// Before .env is read, whose secrets must not become part of a new process's visible environment.
if (Object.hasOwn(SERVICES, process.argv[2] ?? "")) tuneV8();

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
const GROUPS = {
  "Work:": [runCommand, taskCommands, chatCommand, cronjobCommands, reminderCommands, secretCommands],
  "Serve:": [serviceCommands, operateCommands],
  "Administer:": [fleetCommands, userCommands, keyCommands, settingCommands],
};
for (const [heading, commands] of Object.entries(GROUPS)) {
  program.commandsGroup(heading);
  for (const add of commands) add(program);
}
withExamples(program, 'run "Find the three newest Node.js releases"', "start", "tasks list --status failed");

// The reader has seen enough, as in `taskherd tasks list --all | head`.
process.stdout.on("error", (error: NodeJS.ErrnoException) =>
  process.exit(error.code === "EPIPE" ? EXIT.closedPipe : report(error)),
);

try {
  await loadDotenv();
  await program.parseAsync();
} catch (error) {
  process.exitCode = error instanceof CommanderError ? error.exitCode && EXIT.usage : report(error);
}
exit();
