import { Child, findProgram } from "./servers.ts";
import { BIN } from "./stack.ts";

/** Runs a command to its end, with no terminal. */
export async function cli(stack, args: string[], { stdin = "", env = {} } = {}) {
  const child = stack.command(args, env);
  child.process.stdin.on("error", () => {}).end(stdin);
  const code = await child.exited;
  const { stdout, stderr } = child;
  return { code, stdout, stderr, lines: () => stdout.trimEnd().split("\n") };
}

/** The values that a successful command prints with --json. */
export async function cliJson(stack, args: string[], options = {}) {
  const { code, stderr, lines } = await cli(stack, [...args, "--json"], options);
  if (code !== 0) throw new Error(`taskherd ${args.join(" ")} gave ${code}: ${stderr}`);
  return lines().map((line) => JSON.parse(line));
}

/** util-linux's `script` gives a command a terminal. */
export const hasTerminal = process.platform === "linux" && findProgram("script") !== undefined;

export function inTerminal(stack, args: string[], env = {}) {
  const command = [process.execPath, BIN, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  const child = new Child("script", ["-qefc", `stty cols 100; exec ${command}`, "/dev/null"], {
    cwd: stack.folder,
    env: { ...stack.env, TERM: "xterm", ...env },
  });
  stack.defer(() => child.kill());
  return Object.assign(child, {
    /** Types once the prompt has shown, and forgets the output so far. */
    async type(prompt: RegExp, keys: string) {
      await child.waitFor(prompt);
      child.output = "";
      child.process.stdin.write(keys);
    },
  });
}
