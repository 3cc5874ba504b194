import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, startStack } from "#harness";
import { Child, freePort, PROGRAMS, serverFolder, UNPRIVILEGED } from "#harness/servers";

test.skipIf(!PROGRAMS.pgbouncer)(
  "tasks run through PgBouncer in transaction mode, given a direct URL as well",
  async () => {
    const stack = await startStack({
      script: [call("sleep", { seconds: 0.01 }), call("ask_user", { question: "Well?" }), "done"],
    });
    const direct = new URL(stack.env.DATABASE_URL);
    const [folder, port] = [serverFolder(), await freePort()];
    stack.defer(() => rmSync(folder, { recursive: true }));
    const settings = `[databases]
pooled = host=127.0.0.1 port=${direct.port} dbname=${direct.pathname.slice(1)} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
`;
    writeFileSync(join(folder, "pgbouncer.ini"), settings);
    const pooler = new Child(PROGRAMS.pgbouncer, ["pgbouncer.ini"], { ...UNPRIVILEGED, cwd: folder });
    stack.defer(() => pooler.kill());
    await pooler.waitFor(/process up/);
    stack.env.DATABASE_URL = `postgres://postgres@127.0.0.1:${port}/pooled`;
    const careless = stack.command(["worker"]);
    expect(await careless.exited).toBe(1);
    expect(careless.stderr).toContain("Set DATABASE_DIRECT_URL");

    stack.env.DATABASE_DIRECT_URL = direct.href;
    await stack.spawnAll();
    const input = { prompt: "go", concurrency: { key: "k", limit: 5 } };
    const tasks = await Promise.all(
      Array.from({ length: 20 }, () => stack.client.tasks.run(input, { onPause: () => ({ message: "yes" }) })),
    );
    expect(tasks.map(({ status, steps }) => `${status} ${steps}`)).toEqual(Array(20).fill("completed 3"));
  },
);
