import { expect, test } from "vitest";
import { operationsOf } from "#harness/routes";
import { bearer, member } from "#harness/users";
import { MARK, startWorld } from "./world.ts";

/**
 * What another member gets from each route.
 * hers: 404, for a row that Ada can reach. list: nothing of Ada's, although Ada sees something there.
 * own: an answer about the caller only. admin: 403. open: needs no key. stream: tested by itself.
 */
type Rule = "hers" | "list" | "own" | "admin" | "open" | "stream";
type Case = [rule: Rule, request?: { id?: string; query?: string; body?: unknown }];

const tableOf = (ids): Record<string, Case> => ({
  "GET /healthz": ["open"],
  "GET /readyz": ["open"],
  "POST /v1/sign-in": ["open"],
  "GET /metrics": ["admin"],
  "GET /v1/health": ["own"],
  "GET /v1/tools": ["own"],
  "GET /v1/tools/{name}/calls": ["list", { id: "send_file_to_user" }],
  "GET /v1/me": ["list"],
  "GET /v1/events": ["stream"],

  "POST /v1/tasks": ["own", { body: { prompt: "mine", budget: { key: "other", max_cost_usd: 1 } } }],
  "POST /v1/tasks/batch": ["own", { body: { tasks: [{ prompt: "mine" }] } }],
  "POST /v1/inputs/{name}": ["own", { id: "note" }],
  "GET /v1/tasks": ["list", { query: "kind=agent,chat" }],
  "GET /v1/tasks/stats": ["own", { query: `metadata.team=${MARK}` }],
  "GET /v1/tasks/{id}": ["hers", { id: ids.paused, query: "wait=1" }],
  "GET /v1/tasks/{id}/events": ["hers", { id: ids.ended }],
  "POST /v1/tasks/{id}/tokens": ["hers", { id: ids.ended }],
  "POST /v1/tasks/{id}/messages": ["hers", { id: ids.paused, body: { message: "steer" } }],
  "POST /v1/tasks/{id}/resume": ["hers", { id: ids.paused, body: { message: "answer" } }],
  "POST /v1/tasks/{id}/cancel": ["hers", { id: ids.other }],
  "POST /v1/tasks/{id}/fork": ["hers", { id: ids.ended, body: { message: "again" } }],
  "POST /v1/tasks/bulk": ["own", { body: { action: "cancel", filter: { status: ["paused"] } } }],
  "GET /v1/usage": ["list", { query: "group_by=user" }],
  "GET /v1/budgets/{key}": ["hers", { id: "hers" }],
  "PATCH /v1/budgets/{key}": ["hers", { id: "hers", body: { max_cost_usd: 9 } }],

  "POST /v1/cronjobs": ["own", { body: { name: "mine", prompt: "mine", schedule: "0 0 29 2 *" } }],
  "POST /v1/cronjobs/preview": ["own", { body: { schedule: "0 0 * * *" } }],
  "GET /v1/cronjobs": ["list"],
  "GET /v1/cronjobs/{id}": ["hers", { id: ids.cronjob }],
  "GET /v1/cronjobs/{id}/runs": ["hers", { id: ids.cronjob }],
  "POST /v1/cronjobs/{id}/run": ["hers", { id: ids.cronjob }],
  "PATCH /v1/cronjobs/{id}": ["hers", { id: ids.cronjob, body: { name: "changed" } }],
  "DELETE /v1/cronjobs/{id}": ["hers", { id: ids.cronjob }],
  "POST /v1/reminders": ["own", { body: { message: "mine", in_seconds: 9999 } }],
  "GET /v1/reminders": ["list"],
  "GET /v1/reminders/{id}": ["hers", { id: ids.reminder }],
  "PATCH /v1/reminders/{id}": ["hers", { id: ids.reminder, body: { message: "changed" } }],
  "DELETE /v1/reminders/{id}": ["hers", { id: ids.reminder }],
  "GET /v1/deliveries": ["list"],
  "POST /v1/deliveries/{id}/retry": ["hers", { id: ids.delivery }],
  "GET /v1/webhook-secret": ["list"],

  "POST /v1/chat": ["hers", { body: { message: "hello", session_id: ids.session } }],
  "GET /v1/sessions": ["list"],
  "GET /v1/sessions/{id}/messages": ["hers", { id: ids.session }],
  "POST /v1/sessions/{id}/end": ["hers", { id: ids.session }],
  "GET /v1/files/{id}": ["hers", { id: ids.file }],
  "GET /v1/memories": ["list", { query: `q=topic&session_id=${ids.session}` }],
  "PATCH /v1/memories/{id}": ["hers", { id: ids.memory, body: { content: "changed" } }],
  "DELETE /v1/memories/{id}": ["hers", { id: ids.memory }],

  "GET /v1/skills": ["list"],
  "GET /v1/skills/{id}": ["hers", { id: "hers" }],
  "DELETE /v1/skills/{id}": ["hers", { id: "hers" }],
  "GET /v1/secrets": ["list"],
  "DELETE /v1/secrets/{name}": ["hers", { id: "HERS" }],
  "PUT /v1/secrets/{name}": ["own", { id: "MINE", body: { value: "mine" } }],
  "GET /v1/workspace": ["own"],
  "GET /v1/workspace/{*}": ["hers", { id: "notes.txt" }],
  "DELETE /v1/workspace/{*}": ["hers", { id: "notes.txt" }],
  "PUT /v1/workspace/{*}": ["own", { id: "notes.txt", body: "mine" }],
  "DELETE /v1/tasks/{id}": ["hers", { id: ids.ended }],

  ...Object.fromEntries(ADMINS_ONLY.map((operation) => [operation, ["admin", { id: ids.user }]])),
});

const ADMINS_ONLY = Object.entries({
  users: "GET POST",
  "users/{id}": "GET PATCH",
  "users/{id}/keys": "GET POST",
  "users/{id}/keys/{key_id}": "DELETE",
  settings: "GET PATCH",
  "settings/sources": "GET",
  providers: "GET POST",
  "providers/{id}": "GET PATCH DELETE",
  "providers/{id}/test": "POST",
  skills: "POST",
  "skills/{id}": "PATCH",
  backups: "POST",
  workers: "GET",
  queues: "GET",
  "queues/{name}/pause": "POST",
  "queues/{name}/resume": "POST",
  "telegram/accounts": "GET",
  "telegram/accounts/{id}": "PATCH DELETE",
}).flatMap(([path, methods]) => methods.split(" ").map((method) => `${method} /v1/${path}`));

const READ_BY_TOKEN = ["GET /v1/tasks/{id}", "GET /v1/tasks/{id}/events"];
const STATUS = { hers: 404, admin: 403, list: 200 };

test("no route shows or changes another user's rows, or serves a key or token beyond its scope", async () => {
  const { stack, ada, ids, tracesIn, snapshot } = await startWorld();
  const table = tableOf(ids);
  expect(Object.keys(table).sort()).toEqual((await operationsOf(stack)).sort());
  const guarded = Object.keys(table).filter((operation) => table[operation][0] !== "open");
  const answering = guarded.filter((operation) => table[operation][0] !== "stream");
  function send(operation, headers, extra = "") {
    const [method, pattern] = operation.split(" ");
    const { id, query, body = method === "GET" ? undefined : {} } = table[operation][1] ?? {};
    const search = [query, extra].filter(Boolean).join("&");
    return stack.request(method, `${pattern.replace(/{.*?}/g, id)}?${search}`, body, headers);
  }
  const expectStatus = async (status, operation, ...rest) =>
    expect.soft((await send(operation, ...rest)).status, `${operation} ${JSON.stringify(rest)}`).toBe(status);
  const before = await snapshot();

  const eve = await member(stack, "eve");
  for (const stranger of [eve.headers, { "taskherd-user": "zoe" }]) {
    for (const operation of answering) {
      const [rule, request] = table[operation];
      const { status, body } = await send(operation, stranger);
      if (rule === "own") expect.soft(status, operation).toBeLessThan(300);
      else expect.soft(status, operation).toBe(STATUS[rule]);
      expect.soft(tracesIn(body, request), operation).toEqual([]);
    }
    expect((await send("GET /v1/tasks/stats", stranger)).body.total).toBe(0);
    for (const user of [ada.id, "all"])
      await Promise.all(guarded.map((operation) => expectStatus(403, operation, stranger, `user_id=${user}`)));
    const bulk = { action: "cancel", filter: {}, user_id: ada.id };
    expect((await stack.request("POST", "/v1/tasks/bulk", bulk, stranger)).status).toBe(403);
  }

  const admin = await stack.client.me();
  const keyOf = async (scope) => bearer((await stack.client.keys.create(admin.id, { scope })).key);
  const [reader, scraper] = [await keyOf("read"), await keyOf("metrics")];
  const { token } = await ada.client.tasks.createToken(ids.turn);
  await Promise.all(
    guarded.map(async (operation) => {
      await expectStatus(401, operation, { authorization: "" });
      await expectStatus(
        READ_BY_TOKEN.includes(operation) ? 404 : 401,
        operation,
        { authorization: "" },
        `token=${token}`,
      );
      await expectStatus(operation === "GET /metrics" ? 200 : 403, operation, scraper);
      if (!/^GET|preview$/.test(operation) || operation.endsWith("webhook-secret"))
        await expectStatus(403, operation, reader);
    }),
  );
  expect(await snapshot()).toEqual(before);

  // The same requests do reach something when Ada sends them.
  const evesEvents = await listening(stack, eve);
  const adasEvents = await listening(stack, ada);
  for (const operation of answering) {
    const [rule, request] = table[operation];
    if (rule !== "hers" && rule !== "list") continue;
    const { status, body } = await send(operation, ada.headers);
    expect.soft([200, 201, 204, 409], operation).toContain(status);
    if (rule === "list") expect.soft(tracesIn(body, request), operation).not.toEqual([]);
  }
  expect(tracesIn(await adasEvents())).not.toEqual([]);
  expect(tracesIn(await evesEvents())).toEqual([]);
});

/** Opens the user's stream. The function gives all that came before the event of a task made at that moment. */
async function listening(stack, { client, headers }) {
  const { body } = await fetch(`${stack.url}/v1/events`, { headers: { ...headers, accept: "text/event-stream" } });
  // At once, since fetch cancels a body that nobody reads when its response is garbage-collected.
  const texts = body.pipeThrough(new TextDecoderStream());
  return async () => {
    const { id } = await client.tasks.create({ prompt: "last" });
    let heard = "";
    for await (const text of texts) {
      heard += text;
      if (heard.includes(id)) break;
    }
    return heard;
  };
}
