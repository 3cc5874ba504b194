import { execFileSync, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { Workspaces } from "@taskherd/core/workspace/workspaces";
import fc from "fast-check";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { serve } from "../../core/test/loopback.ts";
import { systemMounts } from "../src/shell/mounts.ts";
import { Output } from "../src/shell/output.ts";
import { openShell } from "../src/shell/shell.ts";
import { shellTools } from "../src/shell/tools.ts";
import { caller, refusal, temporaryFolder } from "./calls.ts";

const hasSandbox = (await openShell({ mode: undefined, dataDir: process.cwd(), allowHosts: "" })).mode === "sandbox";
afterEach(() => vi.unstubAllEnvs());

async function setUp(mode, { allowHosts = "", variables = {} } = {}) {
  const dataDir = temporaryFolder();
  const workspaces = new Workspaces(dataDir);
  const shell = await openShell({ mode, dataDir, workspaces, allowHosts });
  onTestFinished(() => shell.close());
  const call = caller(shellTools({ shell, skillEnv: async () => variables }));
  const run = (command, { timeout, ...options } = {}) => call("shell", { command, timeout }, options);
  return { run, shell, dataDir, workspaces, ...workspaces.folders("ann") };
}

/** A `sleep` that can be told from every other process. */
function sleeper() {
  const command = `sleep 80.${randomInt(1e9)}`;
  const alive = () => execFileSync("ps", ["-A", "-o", "args="], { encoding: "utf8" }).split("\n").includes(command);
  const until = (state) => expect.poll(alive, { timeout: 60_000, interval: 100 }).toBe(state);
  return { command, started: () => until(true), gone: () => until(false) };
}

for (const mode of ["host", "sandbox"]) {
  describe.skipIf(mode === "sandbox" && !hasSandbox)(`in ${mode} mode`, () => {
    test("gives output in order, and the exit code", async () => {
      const { run, workspace } = await setUp(mode);
      expect(await run("pwd; echo b >/dev/stderr; cat; printf 'c\\000d'")).toMatchObject({
        text: `${workspace}\nb\nc\0d`,
        details: { exitCode: 0 },
      });
      expect((await run("true")).text).toBe("(no output)");
      expect(await run("echo so far; exit 3")).toMatchObject({ ...refusal(/^so far\n/), details: { exitCode: 3 } });
      expect(await run("kill 0")).toMatchObject({ is_error: true });
      expect((await run(`wc -c <<'END'\n${"'".repeat(200_000)}\nEND`)).text).toMatch(/200001/);
    });

    test("has the skills' variables and none of the worker's", async () => {
      vi.stubEnv("DATABASE_URL", "MARKER");
      const { run, workspace } = await setUp(mode, { variables: { TOKEN: "it's $(a)\nb" } });
      expect((await run('printf %s "$TOKEN $HOME"')).text).toBe(`it's $(a)\nb ${workspace}`);
      expect((await run("env")).text).not.toContain("MARKER");
    });

    test("returns when the shell exits, though a child holds its output", async () => {
      const { run } = await setUp(mode);
      const { command, gone } = sleeper();
      expect(await run(`${command} & echo up`, { timeout: 20_000 })).toMatchObject({
        text: "up\n",
        details: { exitCode: 0 },
      });
      await gone();
    });

    test("a timeout kills processes that ignore TERM, and keeps the output", async () => {
      const { run, workspace } = await setUp(mode);
      const { command, gone } = sleeper();
      const result = await run(`trap '' TERM; (${command}; touch late) & echo begun; wait`, { timeout: 5000 });
      expect(result).toMatchObject(refusal(/^begun\n.*timed out/));
      await gone();
      expect(fs.readdirSync(workspace)).toEqual([]);
    });

    test.each(["abort", "close"])("%s kills the command", async (how) => {
      const { run, shell } = await setUp(mode);
      const { command, started, gone } = sleeper();
      const stop = new AbortController();
      const result = run(`${command} & wait`, { signal: stop.signal });
      await started();
      await (how === "abort" ? stop.abort() : shell.close());
      expect(await result).toMatchObject({ is_error: true });
      await gone();
    });

    test("the worker's death kills the command", async () => {
      const { command, started, gone } = sleeper();
      const script = `
        const { Workspaces } = await import("@taskherd/core/workspace/workspaces");
        const { openShell } = await import("@taskherd/tools/shell/shell");
        const [mode, dataDir, script] = process.argv.slice(1);
        const shell = await openShell({ mode, dataDir, workspaces: new Workspaces(dataDir), allowHosts: "" });
        await shell.run("ann", { script, variables: {}, timeoutMs: 120000, signal: new AbortController().signal });`;
      const args = [
        "--import",
        "tsx",
        "--input-type=module",
        "-e",
        script,
        mode,
        temporaryFolder(),
        `${command} & wait`,
      ];
      const worker = spawn(process.execPath, args, {
        stdio: "inherit",
        env: { ...process.env, TMPDIR: temporaryFolder() },
      });
      await started().finally(() => worker.kill("SIGKILL"));
      await gone();
    });

    test("long output keeps both ends, and endless output is stopped", async () => {
      const { run } = await setUp(mode);
      expect((await run("seq 500000")).text).toMatch(/^1\n.*bytes are left out.*\n500000\n$/s);
      expect(await run("yes")).toMatchObject(refusal(/killed after 10 MiB/));
    });
  });
}

describe.skipIf(!hasSandbox)("the sandbox", () => {
  test("hides every file but the user's own and the system's programs", async () => {
    const home = temporaryFolder();
    vi.stubEnv("HOME", home);
    const { run, dataDir, workspaces } = await setUp("sandbox");
    const planted = [join(home, ".netrc"), join(dataDir, "encryption.key")];
    for (const path of planted) fs.writeFileSync(path, "MARKER");
    for (const folder of [home, dataDir]) fs.chmodSync(folder, 0o755);
    const theirs = await workspaces.write("bob", "secret.txt", "MARKER");
    await run("echo MARKER >/tmp/left", { userId: "bob" });
    const paths = [...planted, theirs.path, "/tmp/left", join(process.cwd(), "package.json")];
    expect((await run(`cat ${paths.join(" ")}`)).text.match(/No such file/g)).toHaveLength(paths.length);
  });

  test("hides other processes and inherited descriptors", async () => {
    const other = spawn("sleep", ["30"], { env: { PATH: process.env.PATH, SECRET: "MARKER" } });
    onTestFinished(() => void other.kill());
    vi.stubEnv("SECRET", "MARKER");
    const { run } = await setUp("sandbox");
    const { text } = await run("cat /proc/*/environ /proc/*/cmdline");
    expect(text).toContain("HOME=");
    expect(text).not.toMatch(/MARKER|sleep/);
    expect((await run("ls /proc/self/fd")).text).toBe("0\n1\n2\n3\n");
  });

  test("runs without privileges, and shares files with the file tools", async () => {
    const { run, workspaces, workspace, agentSkills, installedSkills } = await setUp("sandbox");
    await workspaces.write("ann", "deep/a.txt", "a");
    const { text } = await run(
      `printf b >>deep/a.txt; touch deep/new ${agentSkills}/new; id -u; ls /etc/ssl/certs >/dev/null`,
    );
    expect(text).toBe("65534\n");
    expect(`${(await workspaces.read("ann", "deep/a.txt")).bytes}`).toBe("ab");
    expect(fs.statSync(join(workspace, "deep/new")).uid).not.toBe(0);
    expect(await run(`touch ${installedSkills}/new`)).toMatchObject(refusal(/Read-only/));
    expect(await run("unshare --user true")).toMatchObject(refusal(/not permitted/));
    await run("chmod 000 .");
    expect((await run("ls")).text).toBe("deep\n");
  });

  test("bounds the number of processes", async () => {
    const { run } = await setUp("sandbox");
    const { text } = await run(
      `perl -e 'for (1..600) { $pid = fork; last unless defined $pid; $pid ? $n++ : (sleep 30, exit) } print $n'`,
    );
    expect(Number(text)).toBeGreaterThan(400);
    expect(Number(text)).toBeLessThan(512);
  });

  test("ends processes that left the group", async () => {
    const { run } = await setUp("sandbox");
    const { command, gone } = sleeper();
    expect(await run(`setsid ${command} & sleep 0.1; echo up`)).toMatchObject({
      text: "up\n",
      details: { exitCode: 0 },
    });
    await gone();
  });

  test("reaches an allowed host, and no other server of the machine", async () => {
    const [allowed, closed] = await Promise.all(
      ["open", "MARKER"].map((body) => serve((_request, response) => response.end(body))),
    );
    const { run } = await setUp("sandbox", { allowHosts: allowed.host });
    expect((await run(`curl -sS -d sent ${allowed.url}/a?b --next -sS --proxytunnel ${allowed.url}`)).text).toBe(
      "openopen",
    );
    expect(allowed.requests[0]).toMatchObject({ method: "POST", url: "/a?b", body: "sent" });
    expect(await run(`curl -sS ${closed.url}`)).toMatchObject(refusal(/not a public address/));
    expect(await run(`curl -sS --proxytunnel ${closed.url}`)).toMatchObject(refusal(/not a public address/));
    expect(await run(`curl -sS --noproxy '*' ${closed.url}`)).toMatchObject({ details: { exitCode: 7 } });
    expect(closed.connections).toBe(0);
  });

  test("reaches no unix socket of the machine", async () => {
    const { run } = await setUp("sandbox");
    const path = join(temporaryFolder(), "db.sock");
    const name = `taskherd-test-${randomInt(1e9)}`;
    for (const [address, target] of [
      [path, `UNIX-CONNECT:${path}`],
      [`\0${name}`, `ABSTRACT-CONNECT:${name}`],
    ]) {
      const server = createServer((socket) => socket.end("MARKER"));
      await once(server.listen(address), "listening");
      const result = await run(`socat -u ${target} -`).finally(() => server.close());
      expect(result).toMatchObject(refusal(/No such file|refused/));
    }
  });
});

test("without bubblewrap, commands wait for an admin, unless the sandbox was demanded", async () => {
  vi.stubEnv("PATH", temporaryFolder());
  const { shell, run } = await setUp(undefined);
  expect(shell.notice).toMatch(/^Shell: approve.*apt install bubblewrap/);
  expect(shellTools({ shell })[0].approval).toBe("admin");
  expect((await run("true")).on.kind).toBe("person");
  await expect(setUp(" Sandbox")).rejects.toThrow(/does not work here/);
  await expect(setUp("off")).rejects.toThrow(/sandbox, approve, host/);
});

test("kept output does not depend on how it was chunked", () => {
  const whole = Buffer.from(Array.from({ length: 40_000 }, (_, line) => `é${line}`).join("\n"));
  const sameText = fc.property(fc.nat(whole.length), fc.integer({ min: 500, max: 70_000 }), (size, step) => {
    const [once, chunked] = [new Output(), new Output()];
    once.add(whole.subarray(0, size));
    for (let at = 0; at < size; at += step) chunked.add(whole.subarray(at, Math.min(at + step, size)));
    return chunked.text() === once.text() && (size > 99_000 || once.text() === whole.toString("utf8", 0, size));
  });
  fc.assert(sameText, { seed: 1 });
});

test("a data folder among the system's programs is covered", () => {
  const mounts = systemMounts(["/usr/share/doc", "/usr", temporaryFolder()]).join(" ");
  expect(mounts.match(/--tmpfs \S+/g)).toEqual(["--tmpfs /usr/share/doc"]);
});
