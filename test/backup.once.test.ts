import { existsSync, mkdirSync, readFileSync, readlinkSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { writeBackup } from "@taskherd/core/backup/write";
import { expect, test } from "vitest";
import { call, startApp, startStack } from "#harness";

const ODD_TEXT = 'a\u2028b\r\n\\ "NULL" {😀}';
const SECRET = "marker-secret-value";
const FLOW = `nodes: [{ name: check, uses: file.write, with: { path: hash.txt, content: "{{ secrets.TOKEN | length }}" } }]`;
const script = ({ prompt, turn, results }) =>
  prompt.includes("load")
    ? "done"
    : ([call("ask_user", { question: ODD_TEXT }), call("read_file", { path: "notes/a.txt" })][turn] ??
      results.join("+"));

async function run(stack, args, env = {}) {
  const child = stack.command(args, env);
  return { code: await child.exited, output: child.output };
}

test("a backup of the embedded set-up under load restores elsewhere, and everything works there", {
  timeout: 300_000,
}, async () => {
  const source = await startStack({
    script,
    env: { DATABASE_URL: undefined, REDIS_URL: undefined, TASKHERD_ENCRYPTION_KEY: undefined },
  });
  await source.spawn("start");
  const paused = await source.client.tasks.run({ prompt: ODD_TEXT, metadata: { odd: ODD_TEXT } });
  const cronjob = await source.client.cronjobs.create({ name: "yearly", schedule: "0 0 1 1 *", prompt: "load" });
  await source.client.secrets.set("TOKEN", SECRET);
  await source.client.workspace.write("notes/a.txt", "kept");
  const inWorkspace = ({ env }, path) => join(env.TASKHERD_DATA_DIR, "workspaces", paused.user_id, path);
  const large = Buffer.alloc(3_000_001, "\0\xff binary", "latin1");
  writeFileSync(inWorkspace(source, "run.bin"), large, { mode: 0o755 });
  writeFileSync(inWorkspace(source, "empty"), "");
  symlinkSync("/nowhere", inWorkspace(source, "link"));

  const file = join(source.folder, "herd.backup");
  const acknowledged = await source.client.tasks.createMany(Array(200).fill({ prompt: "load" }));
  let loading = true;
  const load = (async () => {
    while (loading)
      await source.client.tasks
        .createMany(Array(5).fill({ prompt: "load" }))
        .then(([{ id }]) => source.client.tasks.wait(id));
  })();
  expect(await run(source, ["backup", file])).toMatchObject({
    code: 0,
    output: expect.stringContaining(`${file}.key`),
  });
  loading = false;
  await load;
  await source.children[0].kill();
  expect(gunzipSync(readFileSync(file)).toString()).not.toContain(SECRET);
  expect([file, `${file}.key`].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);

  const target = await startStack({ script });
  const cut = target.file("cut.backup", readFileSync(file).subarray(0, -200));
  expect(await run(target, ["restore", cut])).toMatchObject({
    code: 1,
    output: expect.stringContaining("not a whole taskherd backup"),
  });
  const keyless = target.file("keyless.backup", readFileSync(file));
  expect(await run(target, ["restore", keyless])).toMatchObject({
    code: 1,
    output: expect.stringContaining("TASKHERD_ENCRYPTION_KEY"),
  });
  expect(existsSync(inWorkspace(target, ""))).toBe(false);
  expect(await run(target, ["restore", file])).toMatchObject({ code: 0 });
  expect(await run(target, ["restore", file])).toMatchObject({
    code: 1,
    output: expect.stringContaining("--overwrite"),
  });

  await target.launch();
  expect(await target.client.tasks.get(paused.id)).toEqual(paused);
  await target.client.tasks.resume(paused.id, { message: "north" });
  expect((await target.client.tasks.wait(paused.id)).result).toBe("north+kept");
  for (const { id } of acknowledged) expect((await target.client.tasks.wait(id)).status).toBe("completed");
  const [{ count }] = await target.sql("select count(*)::int from tasks");
  expect((await target.client.tasks.stats()).total).toBe(count);
  expect(await target.client.cronjobs.get(cronjob.id)).toEqual(cronjob);
  expect((await target.client.tasks.wait((await target.client.cronjobs.run(cronjob.id)).task_id)).status).toBe(
    "completed",
  );
  await target.client.tasks.run({ workflow: FLOW.replace('"{{', '"is {{') });
  expect(readFileSync(inWorkspace(target, "hash.txt"), "utf8")).toBe(`is ${SECRET.length}`);
  expect(readFileSync(inWorkspace(target, "run.bin")).equals(large)).toBe(true);
  expect(statSync(inWorkspace(target, "run.bin")).mode & 0o100).toBe(0o100);
  expect([readlinkSync(inWorkspace(target, "link")), statSync(inWorkspace(target, "empty")).size]).toEqual([
    "/nowhere",
    0,
  ]);

  // And back again, over what is there.
  const second = join(target.folder, "second.backup");
  expect(await run(target, ["backup", second])).toMatchObject({ code: 0 });
  mkdirSync(inWorkspace(source, "newer"));
  const env = { TASKHERD_ENCRYPTION_KEY_PREVIOUS: target.env.TASKHERD_ENCRYPTION_KEY };
  expect(await run(source, ["restore", second, "--overwrite", "--pause-queues"], env)).toMatchObject({ code: 0 });
  await source.spawn("start");
  expect((await source.client.tasks.get(paused.id)).result).toBe("north+kept");
  expect((await source.client.health()).served_queues).not.toContain("default");
  expect(existsSync(inWorkspace(source, "newer"))).toBe(false);
});

test("migrate and doctor say what they did and found", async () => {
  const stack = await startStack();
  expect((await run(stack, ["migrate"])).output).toContain("Applied 0001");
  expect((await run(stack, ["migrate"])).output).toContain("up to date");
  await (await stack.launch()).stop();
  expect(await run(stack, ["doctor"], { TASKHERD_ADMIN_KEY: undefined })).toMatchObject({
    code: 0,
    output: expect.stringMatching(/ok +model +openai/),
  });
  await stack.redis?.crash();
  const { code, output } = await run(stack, ["doctor"], { TASKHERD_ENCRYPTION_KEY: "another" });
  expect(code).toBe(1);
  expect(output).toMatch(/fail +database +The encryption key is not/);
  expect(output).toMatch(/fail +server/);
  if (stack.redis) expect(output).toMatch(/fail +redis +connect ECONNREFUSED/);
});

test("two backups to one path from one process id share no draft", async () => {
  const { core, folder } = await startApp();
  const file = join(folder, "herd.backup");
  await Promise.all([1, 2].map(() => writeBackup(core.database.backend, core.options, file)));
  expect(
    gunzipSync(readFileSync(file))
      .toString()
      .match(/^\{"(format"|kind":"end")/gm),
  ).toHaveLength(2);
});
