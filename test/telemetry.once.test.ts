import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { call, calls, startApp, startStack, until } from "#harness";
import { findProgram, freePort } from "#harness/servers";

const promtool = findProgram("promtool");

test.skipIf(!promtool)("promtool accepts the metrics, which count tasks, slots, calls and tokens", async () => {
  const port = await freePort();
  const stack = await startApp({
    env: { TASKHERD_WORKER_PORT: String(port), TASKHERD_CONCURRENCY: "7" },
    script: [calls(call("invented"), call("list_files", { path: "." }), call("ask_user", { question: "Well?" }))],
  });
  await stack.client.tasks.run({ prompt: "go" });
  await stack.client.tasks.create({ prompt: "unserved", queue: "other" });
  await until(() => stack.launched[0].worker.slots().busy === 0);
  const { body } = await stack.request("GET", "/metrics");
  execFileSync(promtool, ["check", "metrics"], { input: body });
  for (const line of [
    'taskherd_tasks{queue="default",status="paused"} 1',
    'taskherd_tasks{queue="default",status="failed"} 0',
    'taskherd_tasks{queue="other",status="queued"} 1',
    'taskherd_oldest_queued_seconds{queue="default"} 0',
    'taskherd_slots{state="free"} 7',
    'taskherd_tokens_total{model="openai:scripted",type="input"} 100',
    'taskherd_tool_call_seconds_count{tool="list_files",outcome="ok"} 1',
    'taskherd_tool_call_seconds_count{tool="",outcome="error"} 1',
  ])
    expect(body.split("\n")).toContain(line);
  const statusOf = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).status;
  expect(await Promise.all(["/healthz", "/readyz", "/metrics"].map(statusOf))).toEqual([200, 200, 401]);
  expect((await stack.request("GET", `http://127.0.0.1:${port}/metrics`)).body).toContain("taskherd_slots");
});

test("a task that paused and resumed in another process is one trace, joined to its caller's", async () => {
  const spans = [];
  const collector = createServer(async (request, response) => {
    const { resourceSpans } = await json(request);
    spans.push(...resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans)));
    response.end("{}");
  }).listen(0, "127.0.0.1");
  await once(collector, "listening");
  const stack = await startStack({
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    },
    script: [call("ask_user", { question: "Private question?" }), "done"],
  });
  stack.defer(() => collector.close());
  const [traceId, callerId] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
  const first = await stack.spawn("start");
  const { body } = await stack.request(
    "POST",
    "/v1/tasks",
    { prompt: "Private prompt", name: "asker" },
    { traceparent: `00-${traceId}-${callerId}-01` },
  );
  await stack.client.tasks.wait(body.id);
  await first.kill("SIGTERM");
  const second = await stack.spawn("start");
  await stack.client.tasks.resume(body.id, { message: "Private answer" });
  await stack.client.tasks.wait(body.id);
  await second.kill("SIGTERM");

  const pathOf = (span) =>
    span.parentSpanId === callerId
      ? span.name
      : `${pathOf(spans.find(({ spanId }) => spanId === span.parentSpanId))} > ${span.name}`;
  const claim = "create_task > invoke_agent asker";
  const stretch = [claim, `${claim} > chat scripted`, `${claim} > execute_tool ask_user`];
  expect(spans.map(pathOf).sort()).toEqual(["create_task", ...stretch, ...stretch].sort());
  expect(new Set(spans.map((span) => span.traceId))).toEqual(new Set([traceId]));
  expect(spans.find(({ name }) => name === "chat scripted").attributes).toContainEqual({
    key: "gen_ai.usage.input_tokens",
    value: { intValue: 100 },
  });
  expect(JSON.stringify(spans)).not.toContain("Private");
  expect(second.output).toContain(`"task_id":"${body.id}"`);
});
