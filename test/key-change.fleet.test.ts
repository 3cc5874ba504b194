import { expect, test } from "vitest";
import { startStack, until } from "#harness";
import { freePort } from "#harness/servers";
import { member } from "#harness/users";

test("a process that is left with the old key stores no secret, honours revocations and fails no task", async () => {
  const stack = await startStack({ expectedErrors: /encryption key was changed|claim broke off/ });
  const old = await stack.launch("start");
  const ada = await member(stack, "ada");
  await ada.client.secrets.set("TOKEN", "sealed before");
  const env = {
    TASKHERD_ENCRYPTION_KEY: "the new key",
    TASKHERD_ENCRYPTION_KEY_PREVIOUS: stack.env.TASKHERD_ENCRYPTION_KEY,
  };
  const { url } = await stack.launch("api", { env: { ...env, PORT: String(await freePort()) } });
  const admin = stack.clientFor(stack.key, url);

  const refused = await stack.request("PUT", "/v1/secrets/TOKEN", { value: "lost" });
  expect([refused.status, refused.body.error.message]).toEqual([
    503,
    expect.stringContaining("TASKHERD_ENCRYPTION_KEY"),
  ]);
  // Its transaction was rolled back, and holds up nobody.
  await stack.sql("select from config for update nowait");
  const { id } = await ada.client.tasks.create({ prompt: "hello" });
  await admin.keys.revoke(ada.id, ada.keyId);
  await until(async () => (await stack.request("GET", "/v1/me", undefined, ada.headers)).status === 401);
  await until(() => stack.logs.some(({ msg }) => msg.includes("encryption key was changed")));

  await old.stop();
  await stack.launch("worker", { env });
  expect(await admin.tasks.wait(id)).toMatchObject({ status: "completed" });
});
