import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { call, startStack } from "#harness";
import { Child, findProgram, freePort, PROGRAMS } from "#harness/servers";

const [compose, promtool] = [findProgram("docker-compose"), findProgram("promtool")];

test.skipIf(!compose || !PROGRAMS.redis || !PROGRAMS.initdb)(
  "the compose file's own commands and environment make a working fleet",
  async () => {
    const stack = await startStack({
      ownPostgres: true,
      script: [call("write_file", { path: "a.txt", content: "hi" }), "done"],
    });
    copyFileSync("docker-compose.yml", join(stack.folder, "docker-compose.yml"));
    const options = {
      cwd: stack.folder,
      env: { PATH: process.env.PATH, OPENAI_BASE_URL: stack.model.url, TASKHERD_MODEL: "openai:scripted" },
      encoding: "utf8",
    } as const;
    expect(spawnSync(compose, ["config"], options)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("make-env"),
    });
    execFileSync(process.execPath, [resolve("infra/make-env.mjs")], options);
    execFileSync(compose, ["-f", "docker-compose.yml", "-f", resolve("infra/compose.sandbox.yml"), "config"], options);
    const { api, worker, postgres, redis } = parse(execFileSync(compose, ["config"], options)).services;
    expect([api, worker, postgres, redis].map(({ ports }) => ports?.length)).toEqual([
      1,
      undefined,
      undefined,
      undefined,
    ]);

    const redisPort = await freePort();
    const server = new Child(
      PROGRAMS.redis,
      [...redis.command.slice(1), "--bind", "127.0.0.1", "--port", String(redisPort)],
      { cwd: stack.folder },
    );
    stack.defer(() => server.kill());
    await server.waitFor(/Ready to accept/);
    const { POSTGRES_USER: user } = postgres.environment;
    await stack.sql(`create user ${user}`);
    await stack.sql(`create database ${user} owner ${user}`);

    // Only the addresses differ from a container's.
    const start = async ({ command, environment }) => {
      const local = JSON.stringify(environment)
        .replace("@postgres:5432", `@127.0.0.1:${stack.postgres.port}`)
        .replace("@redis:6379", `@127.0.0.1:${redisPort}`);
      const unset = Object.fromEntries(
        Object.keys(stack.env)
          .filter((name) => !/^(PATH|PORT|TASKHERD_DATA_DIR)$/.test(name))
          .map((name) => [name, undefined]),
      );
      const port = environment.TASKHERD_WORKER_PORT && String(await freePort());
      await stack
        .command(command, { ...unset, ...JSON.parse(local), TASKHERD_WORKER_PORT: port })
        .waitFor(/(api|worker) ready/);
      expect((await fetch(`http://127.0.0.1:${port ?? stack.env.PORT}/readyz`)).status).toBe(200);
    };
    stack.file(".env", "");
    await Promise.all([api, ...Array(worker.deploy.replicas).fill(worker)].map(start));
    const client = stack.clientFor(api.environment.TASKHERD_ADMIN_KEY);
    expect((await client.tasks.run({ prompt: "go" })).result).toBe("done");
    expect(await (await client.workspace.read("a.txt")).text()).toBe("hi");
    expect((await client.workers.list()).data).toHaveLength(2);
    expect((await client.health()).redis).toBe("up");
  },
);

test.skipIf(!promtool)(
  "promtool accepts the alerts and the dashboard's queries, which name only metrics that exist",
  async () => {
    const stack = await startStack();
    await stack.launch();
    const read = (path) => parse(readFileSync(`infra/${path}`, "utf8"));
    const { groups } = read("monitoring/alerts.yml");
    const queries = [
      ...read("monitoring/grafana.json").panels.map(({ targets }) =>
        targets[0].expr.replaceAll("$__rate_interval", "5m"),
      ),
      read("kubernetes/autoscale.yaml").spec.triggers[0].metadata.query,
    ];
    groups.push({ name: "queries", rules: queries.map((expr, index) => ({ record: `query${index}`, expr })) });
    execFileSync(promtool, ["check", "rules", stack.file("rules.yml", stringify({ groups }))]);
    const { body } = await stack.request("GET", "/metrics");
    const named = JSON.stringify(groups)
      .match(/taskherd_\w+/g)
      .filter((name) => stack.redis || name !== "taskherd_redis_up");
    expect(named.filter((name) => !body.includes(`# TYPE ${name.replace(/_(count|bucket)$/, "")} `))).toEqual([]);
  },
);
