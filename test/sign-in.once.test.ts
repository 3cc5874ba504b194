import { expect, test } from "vitest";
import { startStack } from "#harness";

const LINK = /#sign-in=(\w+)/;

test("the printed link signs in once, and a new TASKHERD_ADMIN_KEY ends the old one", async () => {
  const stack = await startStack();
  const first = await stack.spawn("start");

  const [, code] = await first.waitFor(LINK);
  const tries = await Promise.all(
    [1, 2, 3].map(() => stack.request("POST", "/v1/sign-in", { code }, { authorization: "" })),
  );
  expect(tries.map(({ status }) => status).sort()).toEqual([201, 401, 401]);
  const browser = stack.clientFor(tries.find(({ status }) => status === 201).body.key);
  const admin = await browser.me();
  expect(admin).toEqual(await stack.client.me());
  await first.kill();

  const env = { TASKHERD_ADMIN_KEY: "th_second-admin-key" };
  const second = await stack.spawn("start", { env });
  await expect(stack.client.me()).rejects.toMatchObject({ status: 401 });
  expect(await stack.clientFor(env.TASKHERD_ADMIN_KEY).me()).toEqual(admin);
  const [, unused] = await second.waitFor(LINK);
  await stack.advanceClock(3600_000);
  await expect(browser.signIn(unused)).rejects.toThrow("expired");
  const fromVariable = (await browser.keys.list(admin.id)).data.find(({ name }) => name === "TASKHERD_ADMIN_KEY");
  await browser.keys.revoke(admin.id, fromVariable.id);
  await second.kill();

  await (await stack.spawn("start", { env })).waitFor(/was revoked/);
  await expect(stack.clientFor(env.TASKHERD_ADMIN_KEY).me()).rejects.toMatchObject({ status: 401 });
});
