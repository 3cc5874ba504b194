import { copyFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { call, calls, startApp, startStack } from "#harness";
import { classifying } from "#harness/classifying";

const example = (name) => fileURLToPath(new URL(`../examples/${name}/actions.ts`, import.meta.url));

test("the refund example loads from a folder with no node_modules, and a complaint leads to an approved refund", async () => {
  const stack = await startStack({
    script: [
      call("shop__get_order", { order: "A-200" }),
      call("shop__refund", { order: "A-200", cents: 64_900 }),
      ({ results }) => results[1],
    ],
  });
  copyFileSync(example("refund"), join(stack.folder, "actions.ts"));
  expect(existsSync(join(stack.folder, "node_modules"))).toBe(false);
  await stack.spawn("start", { files: ["actions.ts"] });
  const { body: listed } = await stack.request("GET", "/v1/tools");
  expect(listed.data.find(({ name }) => name === "shop.refund").approval).toBe("conditional");
  expect(listed.inputs.map(({ name }) => name)).toEqual(["complaint"]);

  const complain = () =>
    stack.request("POST", "/v1/inputs/complaint", { order: "A-200", text: "Broken" }, { "idempotency-key": "mail-1" });
  const [first, repeat] = [await complain(), await complain()];
  expect([first.status, repeat.status, repeat.body.id]).toEqual([201, 200, first.body.id]);
  const { tasks } = stack.client;
  expect((await tasks.wait(first.body.id)).pending).toMatchObject({
    tool: "shop.refund",
    arguments: { cents: 64_900 },
  });
  const { result } = await tasks.wait(first.body.id, { onPause: () => ({ approve: true }) });
  expect(JSON.parse(result)).toEqual({ success: true, order: "A-200", cents: 64_900 });
});

test("in the support desk example, only staff close tickets, and an output is an event", async () => {
  const stack = await startStack();
  await stack.launch("api");
  await stack.launch("worker", { files: [example("support-desk")] });
  const run = (role, ...made) => {
    stack.model.script = [calls(...made), ({ results }) => results.at(-1)];
    return stack.client.tasks.run({ prompt: "Help", context: { type: "desk", args: { team: "billing", role } } });
  };
  const close = call("close_ticket", { id: 1 });
  expect((await run("guest", call("open_ticket", { subject: "Charged twice" }), close)).result).toContain(
    "not available",
  );
  const staff = await run("staff", call("page_team", { text: "Look" }), close);
  expect(JSON.parse(staff.result)).toEqual({ success: true, id: 1 });
  const prompts = stack.model.requests.map(({ system, tools }) => [
    system.includes("Charged twice"),
    tools.includes("close_ticket"),
  ]);
  expect(prompts).toEqual([
    [false, false],
    [true, false],
    [true, true],
    [false, true],
  ]);
  expect((await stack.event(staff.id, "tool.finished")).data).toMatchObject({
    name: "page_team",
    details: { output: { text: "Look" } },
  });
  expect((await stack.request("GET", "/v1/tools")).body.contexts).toMatchObject([{ type: "desk", max_steps: 20 }]);
});

test("the classifying example retries only its failures, and does nothing twice when it is run again", async () => {
  const stack = await startApp();
  const { run, asked, expected } = classifying(stack, 120);
  for (const _ of ["first", "again"]) expect({ results: await run(), asked }).toEqual(expected);
});
