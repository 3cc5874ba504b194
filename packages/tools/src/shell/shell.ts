import { spawn } from "node:child_process";
import { StartupError } from "@taskherd/core/errors";
import { AddressGuard } from "@taskherd/core/net/guard";
import { errorCode } from "@taskherd/core/workspace/folder";
import type { Workspaces } from "@taskherd/core/workspace/workspaces";
import { messageOf } from "@taskherd/engine/errors";
import { type Command, type Ended, runCommand } from "./run.ts";
import { Sandbox } from "./sandbox.ts";

const MODES = ["sandbox", "approve", "host"] as const;
export type ShellMode = (typeof MODES)[number];

export interface ShellOptions {
  /** The value of TASKHERD_SHELL. */
  mode: string | undefined;
  dataDir: string;
  workspaces: Workspaces;
  allowHosts: string;
}

export interface Shell {
  mode: ShellMode;
  /** For start-up: which mode is on, and how to get the sandbox. */
  notice: string;
  run(userId: string, command: Command): Promise<Ended>;
  /** Kills the commands that are still running. */
  close(): Promise<void>;
}

const NOTICES: Record<ShellMode, string> = {
  sandbox: "Shell: sandbox. Commands see their owner's workspace, system programs and public hosts.",
  approve: "Shell: approve. Each command waits for an admin, then runs with no sandbox.",
  host: "Shell: host. Commands run with no sandbox and no approval, so a prompt can do all that this process can.",
};
const HOW_TO_GET_IT =
  "It needs Linux with user namespaces, bubblewrap 0.8 or later and socat (apt install bubblewrap socat); " +
  "see docs/security.md.";
const PROBE_TIMEOUT_MS = 15_000;

const scrubbedEnvironment = (): Record<string, string> => ({
  PATH: process.env.PATH ?? "/usr/bin:/bin",
  LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
  TZ: process.env.TZ ?? "UTC",
});

/** Installed is not enough: containers and AppArmor often forbid the namespaces. So this runs a real command. */
async function workingSandbox(guard: AddressGuard, dataDir: string): Promise<Sandbox | string> {
  if (process.platform !== "linux") return "this system is not Linux";
  try {
    const sandbox = new Sandbox(guard, dataDir);
    const probe = { script: "true", variables: {}, timeoutMs: PROBE_TIMEOUT_MS, signal: new AbortController().signal };
    const { exitCode, output } = await sandbox.run(probe, scrubbedEnvironment());
    return exitCode === 0 ? sandbox : output.trim() || "a trial command did not finish";
  } catch (error) {
    return errorCode(error) === "ENOENT" && messageOf(error).includes("bwrap")
      ? "bubblewrap is not installed"
      : messageOf(error);
  }
}

async function choose(options: ShellOptions): Promise<{ mode: ShellMode; notice: string; sandbox?: Sandbox }> {
  const asked = options.mode?.trim().toLowerCase() || undefined;
  if (asked === "approve" || asked === "host") {
    return { mode: asked, notice: `${NOTICES[asked]} Unset TASKHERD_SHELL for the sandbox. ${HOW_TO_GET_IT}` };
  }
  if (asked && asked !== "sandbox") {
    throw new StartupError(`TASKHERD_SHELL is "${options.mode}"; expected one of ${MODES.join(", ")}.`);
  }
  const sandbox = await workingSandbox(new AddressGuard(options.allowHosts), options.dataDir);
  if (sandbox instanceof Sandbox) return { mode: "sandbox", notice: NOTICES.sandbox, sandbox };
  const why = `The sandbox does not work here (${sandbox}). ${HOW_TO_GET_IT}`;
  if (asked) throw new StartupError(`TASKHERD_SHELL is "sandbox". ${why}`);
  return { mode: "approve", notice: `${NOTICES.approve} ${why}` };
}

function runOnHost(command: Command, workspace: string): Promise<Ended> {
  const env = { ...scrubbedEnvironment(), HOME: workspace };
  // Bash takes a socket on stdin for a remote login, and would read the workspace's .bashrc.
  return runCommand(command, (supervisor) =>
    spawn("bash", ["--norc", "-c", supervisor], { cwd: workspace, env, detached: true, stdio: Array(4).fill("pipe") }),
  );
}

export async function openShell(options: ShellOptions): Promise<Shell> {
  const { mode, notice, sandbox } = await choose(options);
  const running = new Map<AbortController, Promise<Ended>>();

  const start = async (userId: string, command: Command): Promise<Ended> => {
    const folders = await options.workspaces.prepare(userId);
    return sandbox ? sandbox.run(command, scrubbedEnvironment(), folders) : runOnHost(command, folders.workspace);
  };
  return {
    mode,
    notice,
    async run(userId, command) {
      command.signal.throwIfAborted();
      const stop = new AbortController();
      const abort = (): void => stop.abort(command.signal.reason);
      command.signal.addEventListener("abort", abort);
      const ended = start(userId, { ...command, signal: stop.signal });
      running.set(stop, ended);
      return ended.finally(() => {
        running.delete(stop);
        command.signal.removeEventListener("abort", abort);
      });
    },
    async close() {
      for (const stop of running.keys()) stop.abort(new Error("The worker shut down while the command ran."));
      await Promise.allSettled(running.values());
    },
  };
}
