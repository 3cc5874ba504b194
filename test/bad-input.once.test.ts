import { expect, test } from "vitest";
import { call, startApp } from "#harness";

test("a bad request gets an error that names the cause, and stores nothing", async () => {
  const stack = await startApp();
  const deep = `{"prompt":"a","metadata":{"k":${"[".repeat(100_000)}${"]".repeat(100_000)}}}`;
  const cases = [
    ['{"prompt": ', 400, "not valid JSON"],
    ["", 400, "prompt: required"],
    ["[]", 400, "expected object"],
    [{ promt: "a" }, 400, 'Did you mean "prompt"?'],
    [{ prompt: " " }, 400, "prompt: must not be blank"],
    [{ prompt: "a", priority: 101 }, 400, "priority"],
    [{ prompt: "a", run_at: "tomorrow" }, 400, "run_at"],
    [{ prompt: "a", model: "nobody:x" }, 400, "model: There is no provider"],
    [{ prompt: "a", context: { type: "none" } }, 400, "context.type"],
    [{ prompt: "a", output_schema: { type: "nonsense" } }, 400, "output_schema"],
    [{ prompt: "é".repeat(600_000) }, 413, "prompt: at most 1048576 bytes"],
    [deep, 413, "64 levels"],
  ];
  for (const [body, status, message] of cases) {
    const answer = await stack.request("POST", "/v1/tasks", body);
    expect([answer.status, answer.body.error?.message]).toEqual([status, expect.stringContaining(message)]);
  }
  const huge = await stack.request("POST", "/v1/tasks", { prompt: "a", instructions: "x".repeat(17 * 2 ** 20) });
  expect([huge.status, huge.headers.get("connection") === "close"]).toEqual([413, false]);
  expect((await stack.request("POST", "/v1/tasks/batch", { tasks: Array(1001).fill({ prompt: "a" }) })).status).toBe(
    413,
  );
  expect((await stack.request("POST", "/v1/tasks", { prompt: "a" }, { authorization: "Bearer wrong" })).status).toBe(
    401,
  );
  for (const query of ["status=nope", "limit=501", "cursor=x", "stats=1", "queue=%00"]) {
    expect([query, (await stack.request("GET", `/v1/tasks?${query}`)).status]).toEqual([query, 400]);
  }
  for (const path of ["/v1/tasks/nope", "/v1/tasks/nope/events", "/v1/nope"])
    expect((await stack.request("GET", path)).body.error.code).toBe("not_found");
  expect((await stack.request("GET", "/v1/tasks")).body.data).toEqual([]);
});

test("a body is read as JSON with a byte order mark, and whatever curl calls it", async () => {
  const stack = await startApp();
  const answer = await stack.request("POST", "/v1/tasks", '\uFEFF{"prompt":"é"}\r\n', {
    "content-type": "application/x-www-form-urlencoded",
  });
  expect(answer).toMatchObject({ status: 201, body: { prompt: "é" } });
});

test("an answer of the wrong kind leaves the task paused", async () => {
  const stack = await startApp({ script: [call("ask_user", { question: "Which?" }), "done"] });
  const { id } = await stack.client.tasks.run({ prompt: "go" });
  const statuses = [];
  for (const body of [{}, { approve: true }, { message: "a", pending_id: "stale" }])
    statuses.push((await stack.request("POST", `/v1/tasks/${id}/resume`, body)).status);
  expect(statuses).toEqual([400, 400, 409]);
  expect((await stack.request("DELETE", `/v1/tasks/${id}`)).status).toBe(409);
  expect((await stack.client.tasks.get(id)).status).toBe("paused");
});

test("health and the OpenAPI document need no key", async () => {
  const stack = await startApp();
  for (const path of ["/healthz", "/readyz"]) expect((await fetch(stack.url + path)).status).toBe(200);
  const { paths } = await (await fetch(`${stack.url}/openapi.json`)).json();
  expect(paths["/v1/tasks"].post.requestBody.content["application/json"].schema.properties).toHaveProperty("prompt");
});
