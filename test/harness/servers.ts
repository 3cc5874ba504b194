import { execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";

const versionsIn = (folder) =>
  existsSync(folder)
    ? readdirSync(folder)
        .sort((a, b) => b - a)
        .map((version) => join(folder, version, "bin"))
    : [];
const FOLDERS = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", ...versionsIn("/usr/lib/postgresql")];

export const findProgram = (...names) =>
  names.flatMap((name) => FOLDERS.map((folder) => join(folder, name))).find((path) => existsSync(path));

export const PROGRAMS = {
  initdb: findProgram("initdb"),
  redis: findProgram("redis-server", "valkey-server"),
  pgbouncer: findProgram("pgbouncer"),
};

/** For our HTTP servers. Closing an idle connection would race with a client that is about to use it again. */
export const NO_IDLE_CLOSE = { keepAliveTimeout: 600_000 };

/** Above the last port that `fetch` refuses (10080), and below those that the system hands out to connections. */
const FIRST_PORT = 11_000;
const PORTS_PER_WORKER = 650;
const WORKER = Number(process.env.VITEST_POOL_ID ?? 0) % 32;
let portsGiven = randomInt(PORTS_PER_WORKER);

/** It may stay unused for a while, so each test worker counts through a range of its own. */
export async function freePort(): Promise<number> {
  const port = FIRST_PORT + WORKER * PORTS_PER_WORKER + (portsGiven++ % PORTS_PER_WORKER);
  const server = createServer().listen(port, "127.0.0.1");
  return once(server, "listening").then(() => once(server.close(), "close").then(() => port), freePort);
}

const NOBODY = 65_534;
/** Postgres and PgBouncer refuse to run as root. */
export const UNPRIVILEGED = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;

export function serverFolder() {
  const folder = mkdtempSync(join(tmpdir(), "taskherd-server-"));
  if (UNPRIVILEGED) chownSync(folder, NOBODY, NOBODY);
  return folder;
}

/** A child process whose output can be waited for. */
export class Child {
  output = "";
  stdout = "";
  stderr = "";
  process;
  /** The exit code, or the name of the signal. */
  exited: Promise<number | string>;

  constructor(command, args, options = {}) {
    this.process = spawn(command, args, options);
    for (const name of ["stdout", "stderr"]) {
      this.process[name].setEncoding("utf8").on("data", (text) => {
        this[name] += text;
        this.output += text;
        this.process.emit("output");
      });
    }
    this.exited = once(this.process, "close").then(([code, signal]) => code ?? signal);
  }

  async waitFor(pattern: RegExp) {
    let ended = false;
    const ending = this.exited.then(() => (ended = true));
    for (;;) {
      const match = pattern.exec(this.output);
      if (match) return match;
      if (ended) throw new Error(`The process ended before it printed ${pattern}:\n${this.output}`);
      await Promise.race([once(this.process, "output"), ending]);
    }
  }

  signal(name: NodeJS.Signals) {
    this.process.kill(name);
  }

  kill(name: NodeJS.Signals = "SIGKILL") {
    this.signal(name);
    return this.exited;
  }
}

/** A server that can be crashed and started again on the same port. */
async function restartable(launch, ready, crashSignal) {
  let child: Child;
  const server = {
    async start() {
      child = launch();
      await child.waitFor(ready);
    },
    crash: () => child.kill(crashSignal),
    pid: () => child.process.pid,
  };
  await server.start();
  return server;
}

/** Only a server that is to be crashed or timed needs to be `durable`. */
export async function startPostgres({ durable = false } = {}) {
  const [folder, port] = [serverFolder(), await freePort()];
  const options = { ...UNPRIVILEGED, cwd: folder, env: { LC_ALL: "C" } };
  const initdb = realpathSync(PROGRAMS.initdb);
  execFileSync(
    initdb,
    ["-D", folder, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"],
    options,
  );
  const settings = [
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    "max_connections=300",
    `fsync=${durable}`,
  ];
  const args = ["-D", folder, "-p", String(port), ...settings.flatMap((setting) => ["-c", setting])];
  const server = await restartable(
    () => new Child(join(initdb, "../postgres"), args, options),
    /ready to accept connections/,
    "SIGQUIT",
  );
  const stop = () => server.crash().then(() => rmSync(folder, { recursive: true, force: true }));
  return { ...server, port, url: `postgres://postgres@127.0.0.1:${port}/postgres`, stop };
}

/** It keeps nothing on disk, so a crash also wipes it. */
export async function startRedis() {
  const port = await freePort();
  const args = ["--port", String(port), "--bind", "127.0.0.1", "--save", "", "--dir", tmpdir()];
  const server = await restartable(() => new Child(PROGRAMS.redis, args), /Ready to accept connections/, "SIGKILL");
  return { ...server, port, url: `redis://127.0.0.1:${port}`, stop: server.crash };
}
