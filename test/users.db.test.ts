import { expect, test } from "vitest";
import { call, startApp, until } from "#harness";
import { bearer, member } from "#harness/users";

test("roles, scopes and Taskherd-User decide what a key may do", async () => {
  const stack = await startApp();
  const { client } = stack;
  const status = async (...args) => (await stack.request(...args)).status;
  const admin = await client.me();
  const ada = await member(stack, "ada");
  const task = await ada.client.tasks.create({ prompt: "mine" });
  expect(await ada.client.me()).toMatchObject({ id: ada.id, role: "member", scope: "full" });

  expect((await client.tasks.list()).data).toEqual([]);
  for (const user_id of ["all", ada.id])
    expect((await client.tasks.list({ user_id })).data).toMatchObject([{ id: task.id }]);
  expect(await status("POST", "/v1/tasks?user_id=nobody", { prompt: "x" })).toBe(404);
  expect(await status("GET", "/v1/tasks?user_id=all", undefined, ada.headers)).toBe(403);
  expect(await status("GET", "/v1/me", undefined, { ...ada.headers, "taskherd-user": "x" })).toBe(403);

  const asZoe = { "taskherd-user": "zoë" };
  const inUtf8 = { "taskherd-user": Buffer.from("zoë").toString("latin1") };
  const firsts = await Promise.all(
    [asZoe, inUtf8, asZoe, inUtf8].map((as) => stack.request("GET", "/v1/me", undefined, as)),
  );
  for (const { body } of firsts)
    expect(body).toMatchObject({ id: firsts[0].body.id, external_id: "zoë", role: "member" });
  expect((await stack.request("POST", "/v1/tasks", { prompt: "hers" }, asZoe)).body.user_id).toBe(firsts[0].body.id);
  expect(await status("GET", `/v1/tasks/${task.id}`)).toBe(200);
  expect(await status("GET", `/v1/tasks/${task.id}`, undefined, asZoe)).toBe(404);
  expect(await status("GET", "/v1/settings", undefined, asZoe)).toBe(403);
  expect(await status("GET", "/v1/tasks", undefined, { "taskherd-user": "" })).toBe(400);

  const reader = bearer((await client.keys.create(admin.id, { scope: "read" })).key);
  expect(await status("GET", "/v1/users", undefined, reader)).toBe(200);
  expect(await status("GET", "/v1/tasks", undefined, { ...reader, "taskherd-user": "new" })).toBe(404);
  expect((await client.users.list()).data.map(({ name }) => name)).toEqual(["zoë", "ada", "admin"]);

  const limited = await client.users.update(ada.id, { role: "admin", limits: { max_running: 2 } });
  expect(limited).toMatchObject({ name: "ada", role: "admin", limits: { max_running: 2 } });
  expect(await status("GET", "/v1/users", undefined, ada.headers)).toBe(200);
  expect((await client.users.update(ada.id, { role: "member" })).limits.max_running).toBe(2);
  expect(await status("GET", "/v1/users", undefined, ada.headers)).toBe(403);
  expect(await status("PATCH", `/v1/users/${admin.id}`, { role: "member" })).toBe(409);
  const own = (await client.keys.list(admin.id)).data.find(({ scope }) => scope === "full");
  expect(await status("DELETE", `/v1/users/${admin.id}/keys/${own.id}`)).toBe(409);

  const once = () => stack.request("POST", `/v1/users/${ada.id}/keys`, { name: "ci" }, { "idempotency-key": "k" });
  const [first, repeat] = [await once(), await once()];
  expect([first.status, repeat.status, repeat.body]).toEqual([201, 200, first.body]);
  expect(await status("GET", "/v1/me", undefined, bearer(first.body.key))).toBe(200);
  await client.keys.revoke(ada.id, first.body.id);
  expect(await status("GET", "/v1/me", undefined, bearer(first.body.key))).toBe(401);
  expect((await once()).status).toBe(409);
  expect((await client.keys.list(ada.id)).data).toHaveLength(1);
});

test("a read token opens one task from another origin, and streams end with their token or key", async () => {
  const origin = "https://app.example.com";
  const env = { TASKHERD_CORS_ORIGINS: "HTTPS://App.example.com:443/" };
  const stack = await startApp({ env, script: call("ask_user", { question: "?" }) });
  const ada = await member(stack, "ada");
  const [task, other] = await Promise.all([1, 2].map(() => ada.client.tasks.create({ prompt: "wait" })));
  const { token } = await ada.client.tasks.createToken(task.id);
  const open = (path, headers = {}, method = "GET") =>
    fetch(stack.url + path, { method, headers: { origin, ...headers } });
  const allowed = (response) => response.headers.get("access-control-allow-origin");

  expect((await (await open(`/v1/tasks/${task.id}?token=${token}`)).json()).id).toBe(task.id);
  expect((await open(`/v1/tasks/${other.id}?token=${token}&user_id=all`)).status).toBe(404);
  expect((await open(`/v1/tasks/${task.id}?token=${token}`, {}, "DELETE")).status).toBe(401);
  expect((await open(`/v1/tasks/${task.id}`, bearer(token))).status).toBe(401);
  expect(allowed(await open("/v1/tasks"))).toBe(origin);
  expect(allowed(await open("/v1/tasks", { origin: "https://other.example.com" }))).toBeNull();
  const asked = { "access-control-request-method": "PATCH", "access-control-request-headers": "authorization" };
  const preflight = await open("/v1/settings", asked, "OPTIONS");
  expect([preflight.status, preflight.headers.get("access-control-allow-headers")]).toEqual([204, "authorization"]);

  const accept = { accept: "text/event-stream" };
  await stack.stopClock();
  const brief = await ada.client.tasks.createToken(task.id, { expires_in_seconds: 1 });
  const streams = [
    await open(`/v1/tasks/${task.id}/events?token=${brief.token}`, accept),
    await open(`/v1/tasks/${task.id}/events`, { ...accept, ...ada.headers }),
    await open("/v1/events", ada.headers),
  ];
  for (const stream of streams) expect([stream.status, allowed(stream)]).toEqual([200, origin]);
  await stack.client.keys.revoke(ada.id, ada.keyId);
  await stack.advanceClock(1000);
  await Promise.all(streams.map((stream) => expect(stream.text()).rejects.toThrow()));

  await stack.advanceClock(3600_000);
  expect((await open(`/v1/tasks/${task.id}?token=${token}`)).status).toBe(401);
  await until(async () => (await stack.sql("select from read_tokens")).length === 0);
});
