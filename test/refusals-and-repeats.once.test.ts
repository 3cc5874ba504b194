import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startApp } from "#harness";

test("a tool that would never be offered is refused, but a workflow may name it and still start an agent", async () => {
  const stack = await startApp();
  const { tasks, cronjobs, settings } = stack.client;
  const tools = ["web_fetch", "http.get"];
  const refusal = 'tools: "http.get" is only for workflows';
  await expect(tasks.create({ prompt: "Go", tools })).rejects.toThrow(refusal);
  await expect(cronjobs.create({ name: "N", schedule: "@yearly", prompt: "Go", task: { tools } })).rejects.toThrow(
    refusal,
  );
  await expect(settings.update({ chat: { tools } })).rejects.toThrow(refusal);
  await expect(settings.update({ chat: { tools: ["sleep"] } })).rejects.toThrow('"sleep" is only for tasks');

  const workflow = "nodes: [{ name: child, uses: agent.run, with: { prompt: Go } }]";
  expect(await tasks.run({ workflow, tools })).toMatchObject({ status: "completed" });
  expect(stack.model.requests).toMatchObject([{ tools: ["web_fetch"] }]);
});

test("a backup is taken once under an idempotency key, for as long as its file exists", async () => {
  const stack = await startApp();
  const folder = stack.env.TASKHERD_DATA_DIR;
  const backUp = (key?) => stack.request("POST", "/v1/backups", {}, key && { "idempotency-key": key });
  const answers = [...(await Promise.all([backUp("k"), backUp("k")])), await backUp("k")];
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 201]);
  const files = readdirSync(folder).filter((name) => name.includes(".backup"));
  for (const { body } of answers) expect([body.path]).toEqual(files);

  expect([await backUp("other"), await backUp(), await backUp()]).toMatchObject(Array(3).fill({ status: 201 }));
  rmSync(join(folder, files[0]));
  expect(await backUp("k")).toMatchObject({ status: 201 });
});
