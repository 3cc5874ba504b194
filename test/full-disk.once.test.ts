import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { expect, test } from "vitest";
import { call, startStack, until } from "#harness";
import { Child } from "#harness/servers";
import { BIN } from "#harness/stack";

const canMount = spawnSync("unshare", ["-rm", "true"]).status === 0;

test.skipIf(!canMount)(
  "a full disk gives a clear error, and all that was acknowledged is there afterwards",
  { timeout: 240_000 },
  async () => {
    const stack = await startStack({
      script: [call("ask_user", { question: "Well?" }), "done"],
      env: { DATABASE_URL: undefined, REDIS_URL: undefined },
    });
    const data = stack.env.TASKHERD_DATA_DIR;
    mkdirSync(data);
    // A small disk that only this shell and its children see. The shell runs each line that it is sent.
    const shell = new Child("unshare", ["-rm", "sh"], {
      cwd: stack.folder,
      env: { ...stack.env, TASKHERD_SHELL: "approve" },
    });
    const run = (line) => shell.process.stdin.write(`${line}\n`);
    const start = `'${process.execPath}' '${BIN}' start </dev/null & server=$!`;
    stack.defer(() => {
      run("kill -9 $server; exit");
      return shell.exited;
    });
    run(`mount -t tmpfs -o size=120m tmpfs '${data}'; ${start}`);
    await shell.waitFor(/Try a task/);
    const paused = await stack.client.tasks.run({ prompt: "before" });

    run(`cat /dev/zero > '${data}/filler' 2>/dev/null; echo filled`);
    await shell.waitFor(/filled/);
    const upload = await stack.request("PUT", "/v1/workspace/a.txt", "x".repeat(100_000));
    expect(upload).toMatchObject({ status: 507, body: { error: { message: expect.stringMatching(/disk is full/) } } });
    const acknowledged = [];
    for (;;) {
      const prompt = Buffer.from(crypto.getRandomValues(new Uint8Array(60_000))).toString("hex");
      const answer = await stack.request("POST", "/v1/tasks", { prompt, queue: "later" });
      if (answer.status !== 201) {
        expect(answer).toMatchObject({
          status: 503,
          body: { error: { message: expect.stringMatching(/No space left/) } },
        });
        break;
      }
      acknowledged.push({ id: answer.body.id, prompt });
    }

    run(`kill -9 $server; wait; rm '${data}/filler'; echo freed; ${start}`);
    await shell.waitFor(/freed[\s\S]*Try a task/);
    for (const task of acknowledged) expect(await stack.client.tasks.get(task.id)).toMatchObject(task);
    await stack.client.tasks.resume(paused.id, { message: "fine" });
    await until(async () => (await stack.client.tasks.get(paused.id)).result === "done");
  },
);
