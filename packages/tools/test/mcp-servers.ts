import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { temporaryFolder } from "./calls.ts";

const EVERYTHING = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
const OVER_HTTP = fileURLToPath(new URL("everything-over-http.mjs", import.meta.url));

/** Settings that start the reference server over stdio, and a way to kill the latest one that they started. */
export function overStdio(more = {}) {
  const pidFile = join(temporaryFolder(), "pid");
  const args = ["-c", 'echo $$ >"$0"; exec "$@"', pidFile, process.execPath, EVERYTHING, "stdio"];
  const pid = () => Number(readFileSync(pidFile, "utf8"));
  return { config: { command: "sh", args, ...more }, pid, kill: () => process.kill(pid(), "SIGKILL") };
}

export async function overHttp(port = 0) {
  const child = spawn(process.execPath, [OVER_HTTP, String(port)], { env: {}, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  onTestFinished(kill);
  const listening = Number((await once(child.stdout, "data"))[0]);
  const config = { url: `http://127.0.0.1:${listening}/mcp`, headers: { Authorization: "Bearer right-token" } };
  return { config, port: listening, kill };
}
