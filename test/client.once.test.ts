import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { ConnectionError, createClient, ResponseError } from "taskherd";
import { expect, test } from "vitest";
import { call, startApp } from "#harness";

/** A client whose network fails as `fault` says: "lose" the answer, answer 503, or "cut" a stream after its first event. */
async function clientBehindProxy(stack, fault: (request, earlier: number) => "lose" | "busy" | "cut" | undefined) {
  const seen: string[] = [];
  const proxy = createServer((request, response) => {
    const line = `${request.method} ${request.url.split("?")[0]}`;
    const kind = fault(request, seen.filter((each) => each === line).length);
    seen.push(line);
    if (kind === "busy") return void response.writeHead(503).end("<h1>Busy</h1>");
    const upstream = forward(
      stack.url + request.url,
      { method: request.method, headers: request.headers },
      (answer) => {
        if (kind === "lose") return void response.destroy();
        response.writeHead(answer.statusCode, answer.headers);
        if (kind !== "cut") return void answer.pipe(response);
        let text = "";
        answer.setEncoding("utf8").on("end", () => text || response.end());
        answer.on("data", (chunk) => {
          text += chunk;
          const [first] = /^.*?^id: .*?\n\n/ms.exec(text) ?? [];
          if (!first || answer.destroyed) return;
          answer.destroy();
          // With the start of the next event, which must not be taken for a whole one.
          response.write(`${first}id: 999\ndata: {"se`, () => response.socket?.end());
        });
      },
    );
    response.on("close", () => upstream.destroy());
    request.pipe(upstream.on("error", () => {}));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  stack.defer(() => proxy.close().closeAllConnections());
  return { seen, client: createClient({ url: `http://127.0.0.1:${proxy.address().port}/`, apiKey: stack.key }) };
}

test("run creates a task and waits, through its questions and a restart of the server", async () => {
  const stack = await startApp({
    script: [call("ask_user", { question: "Which?" }), ({ results }) => `Took ${results[0]}`],
  });
  const { tasks } = stack.client;
  const paused = await tasks.run({ prompt: "Pick" });
  expect(paused.pending).toMatchObject({ question: "Which?" });
  const raced = async () => (await tasks.resume(paused.id, { message: "theirs" })) && { message: "mine" };
  expect((await tasks.wait(paused.id, { onPause: raced })).result).toBe("Took theirs");

  const { id } = await tasks.create({ prompt: "Pick", queue: "later" });
  await expect(tasks.wait(id, { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({ name: "TimeoutError" });
  const waiting = tasks.wait(id, { onPause: ({ question }) => ({ message: `the answer to ${question}` }) });
  await stack.launched[0].stop();
  await expect(tasks.get(id, { retries: 0 })).rejects.toBeInstanceOf(ConnectionError);
  await stack.launch("start", { env: { TASKHERD_QUEUES: "later" } });
  expect((await waiting).result).toBe("Took the answer to Which?");
});

test("events come once each and in order, however often the stream is cut", async () => {
  const stack = await startApp({
    script: [call("list_files", { path: "." }), call("ask_user", { question: "On?" }), "done"],
  });
  const { client } = await clientBehindProxy(stack, ({ url }) => (url.endsWith("/events") ? "cut" : undefined));
  const { id } = await client.tasks.create({ prompt: "Look" });
  const stored = [];
  const connections = [];
  for await (const event of client.tasks.events(id, { onConnection: (open) => connections.push(open) })) {
    if (event.seq) stored.push(event);
    if (event.type === "task.paused") await client.tasks.resume(id, { message: "yes" });
  }
  expect(stored).toEqual(await stack.events(id));
  expect(stored.at(-1).type).toBe("task.completed");
  expect(connections.filter(Boolean).length).toBeGreaterThanOrEqual(stored.length);

  const rest = [];
  for await (const event of stack.client.tasks.events(id, { after: stored.at(-2).seq })) rest.push(event);
  expect(rest).toEqual(stored.slice(-1));
  await expect(stack.client.tasks.events("no-such-task").next()).rejects.toMatchObject({ status: 404 });
});

test("what is safe is tried again and happens once, what is not is sent once, and lists page", async () => {
  const stack = await startApp();
  const { client, seen } = await clientBehindProxy(stack, (_, earlier) => (["lose", "busy"] as const)[earlier]);
  const one = await client.tasks.create({ prompt: "one", queue: "idle" });
  const many = await client.tasks.createMany(["a", "b", "c", "d"].map((prompt) => ({ prompt, queue: "idle" })));
  await expect(client.tasks.steer(one.id, "once")).rejects.toBeInstanceOf(ConnectionError);
  await expect(client.tasks.steer(one.id, "never")).rejects.toMatchObject({ status: 503, code: "http_error" });
  expect(await stack.events(one.id)).toMatchObject([{ data: { message: "once" } }]);

  seen.length = 0;
  const ids = [];
  for await (const { id } of client.tasks.list({ limit: 2, order: "oldest" })) ids.push(id);
  expect(ids).toEqual([one, ...many].map(({ id }) => id));
  expect(seen).toHaveLength(2 + 3);
  expect(await stack.client.tasks.list({ limit: 2 })).toMatchObject({
    data: { length: 2 },
    next_cursor: expect.any(String),
  });

  const refusal = await stack.client.tasks.create({ prompt: "x", priority: 1000 }).catch((error) => error);
  expect(refusal).toBeInstanceOf(ResponseError);
  expect(refusal).toMatchObject({ status: 400, message: expect.stringContaining("priority") });
  await stack.client.tasks.create({ prompt: "x" }, { idempotencyKey: "k" });
  await expect(stack.client.tasks.create({ prompt: "y" }, { idempotencyKey: "k" })).rejects.toMatchObject({
    status: 409,
  });
});
