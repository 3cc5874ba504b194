import type { Command } from "commander";
import { withAnswers } from "../follow/answers.ts";
import { run } from "../run/run.ts";
import { withExamples, withModules } from "./options.ts";
import { withTaskFields } from "./task-fields.ts";

export function runCommand(program: Command): void {
  const command = program
    .command("run")
    .description("run one task: its steps on stderr, its result on stdout")
    .argument("<prompt | flow.yaml>", 'a prompt, "-" to read one from stdin, or a workflow file')
    .action(run);
  withModules(withAnswers(withTaskFields(command)));
  withExamples(
    command,
    'run "Find the three newest Node.js releases"',
    `run flow.yaml --input '{"topic": "tides"}'`,
    'run "Refund order 7" --actions-file actions.ts',
  );
}
