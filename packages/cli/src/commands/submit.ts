import type { Command } from "commander";
import { type TaskFlags, withTaskFields } from "./task-fields.ts";

export type SubmitFlags = TaskFlags & { key?: string; wait?: true; dryRun?: true };

export function submitCommand(tasks: Command): void {
  const description = "queue a task for each line of a JSONL file; the options fill in what a line leaves out";
  withTaskFields(tasks.command("submit <file>").description(description))
    .option("--wait", "wait for them all, and print how each ended")
    .option("--key <key>", "names this submission: under the same key, no line is queued twice")
    .option("--dry-run", "only check the file's form")
    .action(async (file: string, flags: SubmitFlags) => (await import("../batch/submit.ts")).submit(file, flags));
}
