import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { constants } from "node:os";
import { setImmediate as nextTurn } from "node:timers/promises";
import { ignoring } from "@taskherd/core/workspace/folder";
import { Output } from "./output.ts";

export interface Command {
  script: string;
  /** Set for the script alone, never for the programs that confine it. */
  variables: Record<string, string>;
  timeoutMs: number;
  signal: AbortSignal;
}

export interface Ended {
  output: string;
  /** Null when it was stopped. */
  exitCode: number | null;
  stopped?: "timeout" | "output";
}

/** Starts `bash -c supervisor` as the leader of a new session, with pipes on descriptors 0 to 3. */
export type Launch = (supervisor: string) => ChildProcess;

export const MAX_OUTPUT_MIB = 10;
const STATUS_DIGITS = 3;
/** How long to wait for a killed command's pipes, which a process outside its group may hold for ever. */
const LINGER_MS = 1000;

export const quote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/**
 * Descriptor 3 closes when the worker dies, however it dies, and the first line then kills the process group.
 * The script comes on stdin, so `ps` shows no secret. Its output passes through a real pipe, since /dev/stderr cannot
 * be opened on Node's sockets. The status follows it there, since background jobs keep that pipe from closing.
 */
const supervisor = (nonce: string): string => `
{ read -r -u 3; kill -KILL 0; } >/dev/null 2>&1 &
exec 3<&-
{ bash --norc -c 'eval "$(cat)"'; printf '\\1%s%0${STATUS_DIGITS}d' ${nonce} $?; } 2>&1 | cat`;

function scriptOf({ script, variables }: Command): string {
  const exports = Object.entries(variables).map(([name, value]) => `export ${quote(`${name}=${value}`)} 2>/dev/null;`);
  return `exec </dev/null; ${exports.join(" ")} eval ${quote(script)}`;
}

let lastStart: Promise<unknown> = Promise.resolve();

/** A fork blocks the event loop for some milliseconds, so a burst of commands starts one a turn. */
function turnToStart(): Promise<unknown> {
  lastStart = lastStart.then(() => nextTurn());
  return lastStart;
}

/** Whatever ends the command, its process group is killed before this settles. */
export async function runCommand(command: Command, launch: Launch): Promise<Ended> {
  await turnToStart();
  command.signal.throwIfAborted();
  const nonce = randomUUID();
  const child = launch(supervisor(nonce));
  const ended = await new Promise<Ended>((resolve, reject) => {
    child.on("error", reject);
    if (child.pid !== undefined) watch(child, child.pid, command, Buffer.from(`\x01${nonce}`)).then(resolve, reject);
  });
  if (ended.exitCode === null) command.signal.throwIfAborted();
  return ended;
}

async function watch(child: ChildProcess, group: number, command: Command, marker: Buffer): Promise<Ended> {
  const pipes = child.stdio.filter((pipe) => pipe != null);
  const output = new Output();
  let ending: Omit<Ended, "output"> | undefined;
  let held = Buffer.alloc(0);
  let linger: NodeJS.Timeout | undefined;

  const end = (how: Omit<Ended, "output">): void => {
    if (ending) return;
    ending = how;
    killGroup(group);
    linger = setTimeout(() => pipes.map((pipe) => pipe.destroy()), LINGER_MS);
  };
  const take = (chunk: Buffer): void => {
    if (ending) return;
    held = Buffer.concat([held, chunk]);
    const at = held.indexOf(marker);
    const statusEnd = at + marker.length + STATUS_DIGITS;
    if (at >= 0 && statusEnd <= held.length) {
      end({ exitCode: Number(held.toString("latin1", at + marker.length, statusEnd)) });
      held = held.subarray(0, at);
      return;
    }
    // The last bytes may be the start of the marker.
    const sure = Math.max(held.length - marker.length - STATUS_DIGITS, 0);
    output.add(held.subarray(0, sure));
    held = held.subarray(sure);
    if (output.size > MAX_OUTPUT_MIB * 2 ** 20) end({ exitCode: null, stopped: "output" });
  };

  // A pipe breaks when the command ends early, which its status reports.
  for (const pipe of pipes) pipe.on("error", () => {});
  child.stdout?.on("data", take);
  child.stderr?.on("data", take);
  child.stdin?.end(scriptOf(command));
  const abort = (): void => end({ exitCode: null });
  const timer = setTimeout(() => end({ exitCode: null, stopped: "timeout" }), command.timeoutMs);
  command.signal.addEventListener("abort", abort);
  child.on("exit", () => ending || killGroup(group));

  const status = await new Promise<number>((resolve) => {
    child.on("close", (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)));
  });
  clearTimeout(timer);
  clearTimeout(linger);
  command.signal.removeEventListener("abort", abort);
  output.add(held);
  // With no marker the supervisor itself failed or was killed, which is never a success.
  return { ...(ending ?? { exitCode: status || 1 }), output: output.text() };
}

function killGroup(group: number): void {
  try {
    process.kill(-group, "SIGKILL");
  } catch (error) {
    ignoring("ESRCH", "EPERM")(error);
  }
}
