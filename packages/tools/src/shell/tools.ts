import { type Action, action, type RunContext } from "@taskherd/engine/actions/action";
import { failure, reply } from "@taskherd/engine/actions/results";
import { z } from "zod";
import { type Ended, MAX_OUTPUT_MIB } from "./run.ts";
import type { Shell } from "./shell.ts";

export interface ShellToolOptions {
  shell: Shell;
  /** The variables of the skills that this run has loaded or attached. */
  skillEnv?(run: RunContext): Promise<Record<string, string>>;
  /** Runs a command, and notices the skills that it writes. */
  watchSkills?(userId: string, command: () => Promise<Ended>): Promise<Ended>;
}

const DAY_MS = 86_400_000;
const DESCRIPTION =
  "Run a bash command in the workspace. Gives stdout and stderr together. Each call is a new shell with no input, " +
  "and its background processes end with it.";
const IN_SANDBOX =
  " It runs without root. Only the workspace and your skills folder keep files between calls, and the network is " +
  "public hosts through the HTTP proxy in $https_proxy.";

function whatWentWrong({ exitCode, stopped }: Ended, timeout: number): string {
  if (stopped === "timeout") return `The command timed out after ${timeout} ms and was killed.`;
  if (stopped === "output")
    return `The command was killed after ${MAX_OUTPUT_MIB} MiB of output. Send that much to a file.`;
  return `Exit code ${exitCode}.`;
}

export const shellTools = ({ shell, skillEnv, watchSkills }: ShellToolOptions): Action[] => [
  action({
    name: "shell",
    description: DESCRIPTION + (shell.mode === "sandbox" ? IN_SANDBOX : ""),
    schema: z.object({
      command: z
        .string()
        .min(1)
        .refine((text) => !text.includes("\0"), "a command cannot hold a NUL character"),
      timeout: z.number().min(1).max(DAY_MS).default(60_000).describe("In milliseconds"),
    }),
    approval: shell.mode === "approve" && "admin",
    async handler({ command, timeout }, ctx) {
      const { userId, abortSignal: signal } = ctx;
      const variables = (await skillEnv?.(ctx)) ?? {};
      const run = (): Promise<Ended> => shell.run(userId, { script: command, variables, timeoutMs: timeout, signal });
      const ended = await (watchSkills ? watchSkills(userId, run) : run());
      const { exitCode } = ended;
      const output = ended.output || "(no output)";
      if (exitCode === 0) return reply(output, { exitCode });
      return failure(`${output.trimEnd()}\n[${whatWentWrong(ended, timeout)}]`, { exitCode });
    },
  }),
];
