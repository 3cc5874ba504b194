import type { Command } from "commander";

export function operateCommands(program: Command): void {
  program
    .command("migrate")
    .description("bring the database's schema up to date, as every start also does")
    .action(async () => (await import("../operate/backup.ts")).migrateDatabase());
  program
    .command("backup <file>")
    .description("write the database and all files to one file, while taskherd runs")
    .action(async (file: string) => (await import("../operate/backup.ts")).backUp(file));
  program
    .command("restore <file>")
    .description("load a backup into any set-up, while taskherd is stopped")
    .option("--overwrite", "replace the data that is there")
    .option("--pause-queues", "keep unfinished tasks from going on until you resume their queues")
    .action(async (file: string, flags) => (await import("../operate/backup.ts")).restore(file, flags));
  program
    .command("doctor")
    .description("check this machine and its settings")
    .action(async () => {
      process.exitCode = await (await import("../operate/doctor.ts")).doctor();
    });
}
