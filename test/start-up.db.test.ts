import { execSync } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, inject, test } from "vitest";
import { startStack } from "#harness";
import { freePort } from "#harness/servers";

const NOTHING_SET = Object.fromEntries(
  ["TASKHERD_ADMIN_KEY", "TASKHERD_ENCRYPTION_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL", "TASKHERD_MODEL"].map(
    (name) => [name, undefined],
  ),
);

async function refusal(stack, args, env) {
  const child = stack.command(args, env);
  expect(await child.exited).toBe(1);
  expect(child.stderr).not.toContain("    at ");
  return child.stderr;
}

test("with nothing set, start makes its keys and prints a curl line that runs the demo", async () => {
  const stack = await startStack({ env: NOTHING_SET });
  const server = await stack.spawn("start");
  const [curl] = await server.waitFor(/curl .*\n/);
  const { id } = JSON.parse(execSync(curl, { env: { PATH: process.env.PATH }, stdio: "pipe" }).toString());
  const keyFile = join(stack.env.TASKHERD_DATA_DIR, "admin.key");
  expect(statSync(keyFile).mode & 0o777).toBe(0o600);
  const client = stack.clientFor(execSync(`cat ${keyFile}`).toString().trim());
  const done = await client.tasks.wait(id, { onPause: () => ({ message: "Tidy my notes" }) });
  expect(done.result).toContain("OPENAI_API_KEY");

  if (stack.setup === "embedded")
    expect(await refusal(stack, ["start"], { PORT: "0" })).toContain("in use by another taskherd");
  else expect(await refusal(stack, ["start"], {})).toMatch(/Port \d+ on 127.0.0.1 is in use/);
  expect(await client.tasks.get(id)).toEqual(done);
  expect(await server.kill("SIGTERM")).toBe(0);
});

if (inject("stack").setup === "postgres") {
  test("a bad environment gets one line that says what to change", async () => {
    const stack = await startStack();
    const nowhere = `postgres://user:hunter2@127.0.0.1:${await freePort()}/db`;
    const [unreachable, ...others] = await Promise.all([
      refusal(stack, ["api"], { DATABASE_URL: nowhere }),
      refusal(stack, ["worker"], { TASKHERD_ENCRYPTION_KEY: " " }),
      refusal(stack, ["worker"], { TASKHERD_CONCURRENCY: "many" }),
      refusal(stack, ["api"], { TASKHERD_ADMIN_KEY: undefined }),
    ]);
    expect(unreachable).toMatch(/Cannot use the database at 127.0.0.1:\d+\/db: .*ECONNREFUSED/);
    expect(unreachable).not.toContain("hunter2");
    expect(others).toEqual(
      [/needs TASKHERD_ENCRYPTION_KEY/, /TASKHERD_CONCURRENCY: expected a whole number/, /Set TASKHERD_ADMIN_KEY/].map(
        (text) => expect.stringMatching(text),
      ),
    );
  });
}

if (inject("stack").setup !== "embedded") {
  test("several processes start at once on an empty database", async () => {
    const stack = await startStack();
    await Promise.all([
      stack.spawn("api"),
      stack.spawn("api", { env: { PORT: "0" } }),
      stack.spawn("worker"),
      stack.spawn("worker"),
    ]);
    expect((await stack.client.tasks.run({ prompt: "go" })).result).toBe("done");
    expect(await stack.sql("select from users")).toHaveLength(1);
    expect((await stack.request("GET", "/v1/workers")).body.data).toMatchObject([
      { status: "live" },
      { status: "live" },
    ]);
  });
}
