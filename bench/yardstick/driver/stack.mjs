// The processes, ports and scratch directory of one run. An adapter starts its system through this.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ECHO_TOOL, SYSTEM_PROMPT } from "../agent/workload.mjs";
import { processTree } from "./usage.mjs";

const ROOT = join(import.meta.dirname, "..");
const PORT_SPAN = 100;

/** Calls `attempt` until it stops throwing, for at most a minute or until `giveUp()` is true. */
export async function retry(attempt, giveUp = () => false) {
  const deadline = Date.now() + 60_000;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (giveUp() || Date.now() > deadline) throw error;
      await sleep(25);
    }
  }
}

const isFree = (port) =>
  new Promise((resolve) => {
    const probe = createServer().on("error", () => resolve(false));
    probe.listen(port, "127.0.0.1", () => probe.close(() => resolve(true)));
  });

async function accepts(port) {
  const socket = connect(port, "127.0.0.1");
  await once(socket, "connect");
  socket.destroy();
}

export class Stack {
  systemPrompt = SYSTEM_PROMPT;
  echoTool = ECHO_TOOL;
  dir = mkdtempSync(join(tmpdir(), "yardstick-"));
  processes = [];
  #portsTried = 0;
  #stopped;

  constructor({ basePort, workerCount, inFlight, modelClient }) {
    Object.assign(this, { basePort, workerCount, modelClient });
    /** How many tasks each worker must be able to run at once. */
    this.concurrency = Math.ceil(inFlight / workerCount);
    chmodSync(this.dir, 0o711); // Postgres may run as another user
  }

  async port() {
    while (this.#portsTried < PORT_SPAN) {
      const port = this.basePort + this.#portsTried++;
      if (await isFree(port)) return port;
    }
    throw new Error(`no free port from ${this.basePort} to ${this.basePort + PORT_SPAN - 1}`);
  }

  /**
   * Starts a process whose CPU and memory, children included, are counted under `role`.
   * `ready` is a port to wait for, or a pattern to wait for in its output. Little of the environment is inherited.
   */
  async spawn(role, command, args, { env, ready, stopSignal = "SIGKILL", ...options } = {}) {
    if (this.#stopped) throw new Error("the run has been stopped");
    const log = join(this.dir, `${role}-${this.processes.length}.log`);
    const output = openSync(log, "a");
    const { PATH, NODE_OPTIONS } = process.env;
    const child = spawn(command, args.map(String), {
      cwd: this.dir,
      env: { PATH, NODE_OPTIONS, HOME: this.dir, NODE_ENV: "production", DO_NOT_TRACK: 1, ...env },
      stdio: ["ignore", output, output],
      ...options,
    });
    closeSync(output);
    await once(child, "spawn");
    const entry = { role, pid: child.pid, log, stopSignal, running: true };
    entry.exited = once(child, "exit").then(() => (entry.running = false));
    this.processes.push(entry);

    const isReady = async () => {
      if (typeof ready === "number") await accepts(ready);
      else if (ready && !ready.test(readFileSync(log, "utf8"))) throw new Error(`${role} did not become ready`);
    };
    await retry(isReady, () => !entry.running);
  }

  async startModel() {
    const port = await this.port();
    await this.spawn("model", process.execPath, [join(ROOT, "model.mjs")], { env: { PORT: port }, ready: port });
    this.modelUrl = `http://127.0.0.1:${port}/v1`;
  }

  /** Starts a front from systems/ and returns its URL. */
  async front(script, env) {
    const port = await this.port();
    await this.#system("front", script, { ...env, PORT: port });
    return `http://127.0.0.1:${port}`;
  }

  /** Starts the workers from systems/ one after another, so that the first can migrate the database. */
  async workers(script, env) {
    for (let index = 0; index < this.workerCount; index++) {
      await this.#system("worker", script, { ...env, WORKER_INDEX: index, CONCURRENCY: this.concurrency });
    }
  }

  #system(role, script, env) {
    return this.spawn(role, process.execPath, [join(ROOT, "systems", script)], {
      env: { MODEL_URL: this.modelUrl, MODEL_CLIENT: this.modelClient, ...env },
      ready: /^ready$/m,
    });
  }

  logTails() {
    return this.processes.map(({ role, log }) => `--- ${role}\n${readFileSync(log, "utf8").slice(-1000)}`).join("\n");
  }

  stop() {
    this.#stopped ??= this.#stopAll();
    return this.#stopped;
  }

  async #stopAll() {
    for (const { pid, running, stopSignal, exited } of this.processes.toReversed()) {
      if (!running) continue;
      // A process that is killed outright cannot stop its children, so they are killed with it.
      const targets = stopSignal === "SIGKILL" ? processTree(pid).map((member) => member.pid) : [pid];
      for (const target of targets) {
        try {
          process.kill(target, stopSignal);
        } catch (error) {
          if (error.code !== "ESRCH") throw error;
        }
      }
      await exited;
    }
    rmSync(this.dir, { recursive: true, force: true });
  }
}
