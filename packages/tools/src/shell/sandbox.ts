import { type ChildProcess, spawn } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import type { AddressGuard } from "@taskherd/core/net/guard";
import { NOBODY, runsAsRoot } from "@taskherd/core/workspace/folder";
import type { UserFolders } from "@taskherd/core/workspace/locate";
import { mount, systemMounts } from "./mounts.ts";
import { startProxy } from "./proxy.ts";
import { type Command, type Ended, runCommand } from "./run.ts";
import { seccompFilter } from "./seccomp.ts";

const PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
const MAX_PROCESSES = 512;
const SCRATCH_BYTES = String(512 * 2 ** 20);
const PROXY_PORT = 3128;
const PROXY_SOCKET = "/run/proxy.sock";
const [SECCOMP_FD, PASSWD_FD, GROUP_FD, HOSTS_FD, INFO_FD, MAPPED_FD] = [4, 5, 6, 7, 8, 9];

/**
 * Runs inside, before the command. It closes descriptors that the worker inherited, sets limits, offers the command
 * before the worker to the out-of-memory killer, and puts the proxy on a port.
 */
const PRELUDE = `
for fd in /proc/self/fd/*; do fd=\${fd##*/}; ((fd > 3)) && exec {fd}<&-; done
ulimit -c 0 -u ${MAX_PROCESSES} || exit
echo 1000 >/proc/self/oom_score_adj
grep -q listening <(exec socat -d -d -b 65536 TCP4-LISTEN:${PROXY_PORT},bind=127.0.0.1,fork,backlog=128 UNIX-CONNECT:${PROXY_SOCKET} 2>&1 </dev/null 3<&-) ||
  { echo "socat is missing or did not start" >&2; exit 1; }`;

/** Root's commands must be another user to the host too, or they would own its files and have no process limit. */
const AS_NOBODY = {
  options: ["--info-fd", `${INFO_FD}`, "--userns-block-fd", `${MAPPED_FD}`],
  prefix: [
    "setpriv",
    `--reuid=${NOBODY}`,
    `--regid=${NOBODY}`,
    "--clear-groups",
    "--inh-caps=-all",
    "--bounding-set=-all",
  ],
};
const AS_SELF = { options: ["--uid", `${NOBODY}`, "--gid", `${NOBODY}`], prefix: [] };

/** Runs commands under bubblewrap, in namespaces that start empty: only what is mounted here exists for them. */
export class Sandbox {
  readonly #guard: AddressGuard;
  readonly #system: string[];
  readonly #filter = seccompFilter();

  constructor(guard: AddressGuard, dataDir: string) {
    this.#guard = guard;
    this.#system = systemMounts([process.cwd(), homedir(), dataDir]);
  }

  /** With no `folders`, the command has only the system and its own /tmp. */
  async run(command: Command, env: Record<string, string>, folders?: UserFolders): Promise<Ended> {
    const scratch = await mkdtemp(join(tmpdir(), "taskherd-"));
    const socket = join(scratch, "proxy.sock");
    try {
      const proxy = await startProxy(socket, this.#guard);
      const launch = (supervisor: string): ChildProcess => this.#launch(supervisor, socket, env, folders);
      const ended = await runCommand(command, launch).finally(proxy.close);
      const notes = [...proxy.failures].map((failure) => `\n[Network: ${failure}]`);
      return { ...ended, output: ended.output + notes.join("") };
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }

  #launch(supervisor: string, socket: string, env: Record<string, string>, folders?: UserFolders): ChildProcess {
    const root = runsAsRoot();
    const user = root ? AS_NOBODY : AS_SELF;
    const home = folders?.workspace ?? "/tmp";
    const args = [
      ...["--unshare-all", "--unshare-user", "--die-with-parent", "--hostname", "sandbox", ...user.options],
      ...["--seccomp", `${SECCOMP_FD}`, "--proc", "/proc", "--dev", "/dev", ...this.#system],
      ...["/tmp", "/dev/shm"].flatMap((path) => ["--perms", "1777", "--size", SCRATCH_BYTES, "--tmpfs", path]),
      ...dataFile(PASSWD_FD, "/etc/passwd"),
      ...dataFile(GROUP_FD, "/etc/group"),
      ...dataFile(HOSTS_FD, "/etc/hosts"),
      ...mount("--ro-bind", socket, PROXY_SOCKET),
      ...(folders ? userMounts(folders) : []),
      ...["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", home, "--setenv", "PATH", PATH],
      ...["--", ...user.prefix, "nice", "bash", "--norc", "-c", PRELUDE + supervisor],
    ];
    const child = spawn("bwrap", args, {
      cwd: "/",
      env: { ...env, HOME: home, ...this.#proxyVariables() },
      detached: true,
      stdio: Array((root ? MAPPED_FD : HOSTS_FD) + 1).fill("pipe"),
    });
    if (child.pid === undefined) return child;
    const pipe = (fd: number): Duplex => child.stdio[fd] as Duplex;
    pipe(SECCOMP_FD).end(this.#filter);
    pipe(PASSWD_FD).end(`agent:x:${NOBODY}:${NOBODY}::${home}:/bin/bash\n`);
    pipe(GROUP_FD).end(`agent:x:${NOBODY}:\n`);
    pipe(HOSTS_FD).end("127.0.0.1 localhost sandbox\n");
    // If this fails, bubblewrap goes on without a user to become, and says so as it exits.
    if (root)
      mapUsers(pipe(INFO_FD)).then(
        () => pipe(MAPPED_FD).end("1"),
        () => pipe(MAPPED_FD).end(),
      );
    return child;
  }

  #proxyVariables(): Record<string, string> {
    const url = `http://127.0.0.1:${PROXY_PORT}`;
    // Loopback is the sandbox's own, for servers that the command starts, unless the operator lets it reach the host's.
    const loopback = ["localhost", "127.0.0.1", "::1"];
    const direct = loopback.some((host) => this.#guard.lists(host)) ? "" : loopback.join(",");
    return {
      http_proxy: url,
      https_proxy: url,
      no_proxy: direct,
      HTTP_PROXY: url,
      HTTPS_PROXY: url,
      NO_PROXY: direct,
      NODE_USE_ENV_PROXY: "1",
    };
  }
}

const dataFile = (fd: number, path: string): string[] => ["--perms", "0444", "--file", `${fd}`, path];

const userMounts = ({ workspace, agentSkills, installedSkills }: UserFolders): string[] => [
  ...mount("--bind", workspace),
  ...mount("--bind", agentSkills),
  ...mount("--ro-bind", installedSkills),
];

/** bubblewrap maps one user by itself. Root needs two: itself to mount, and the one to become. */
async function mapUsers(info: Duplex): Promise<void> {
  const pid = JSON.parse(await text(info))["child-pid"];
  for (const map of ["uid_map", "gid_map"]) await writeFile(`/proc/${pid}/${map}`, `0 0 1\n${NOBODY} ${NOBODY} 1\n`);
}
