import { expect, test } from "vitest";
import { call, startStack, until } from "#harness";

const AT_ONCE = 50;
const script = [({ prompt }) => call(...JSON.parse(prompt.split("\n")[0])), ({ results }) => results[0].slice(-300)];
const calling = (tool, args) => ({ prompt: JSON.stringify([tool, args]) });

test("a worker with a small heap runs other tasks beside 50 stuck commands, endless output and a 1 GB file", {
  timeout: 240_000,
}, async () => {
  const stack = await startStack({ script });
  await stack.spawn("start", { nodeArgs: ["--max-old-space-size=200"] });
  const { tasks, workspace } = stack.client;
  const run = async (input) => tasks.wait((await tasks.create(input)).id, { onPause: () => ({ approve: true }) });

  await workspace.write("started/.keep", "");
  const stuck = Array.from({ length: AT_ONCE }, (_, n) =>
    run(
      calling("shell", {
        command: `touch started/${n}; until [ -e go ]; do sleep 1; done; echo through`,
        timeout: 240_000,
      }),
    ),
  );
  await until(async () => (await workspace.list("started", { limit: 500 })).data.length > AT_ONCE);
  expect((await run(calling("shell", { command: "yes" }))).result).toContain("MiB of output");
  expect((await run(calling("shell", { command: "truncate -s 1G big; cat big" }))).result).toContain("MiB of output");
  expect((await run(calling("read_file", { path: "big" }))).status).toBe("completed");
  expect((await tasks.list({ status: ["running"], limit: 100 })).data).toHaveLength(AT_ONCE);

  await workspace.write("go", "");
  expect((await Promise.all(stuck)).map(({ result }) => result)).toEqual(Array(AT_ONCE).fill("through\n"));
});
