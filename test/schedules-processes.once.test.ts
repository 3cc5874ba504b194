import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { call, startStack, until } from "#harness";
import { Receiver } from "#harness/receiver";
import { Child } from "#harness/servers";

const EXAMPLE = fileURLToPath(new URL("../examples/nightly-digest/schedule.mjs", import.meta.url));

async function start(script?) {
  const receiver = await Receiver.start();
  onTestFinished(() => receiver.stop());
  const env = { TASKHERD_ALLOW_HOSTS: receiver.host, TASKHERD_LEASE_SECONDS: "3" };
  return { receiver, stack: await startStack({ script, env }) };
}

test("the nightly digest example sets up one cronjob, which reports at night only when there is news", async () => {
  const { stack, receiver } = await start([
    call("read_file", { path: "notes/monday.md" }),
    ({ results }) => call("write_file", { path: "digest.md", content: results[0] }),
    ({ results }) => `News: ${results[0]}`,
  ]);
  await stack.launch();
  const note = (text) => stack.request("PUT", "/v1/workspace/notes/monday.md", text, { "content-type": "text/plain" });
  const run = async () => {
    const env = { TASKHERD_URL: stack.url, TASKHERD_API_KEY: stack.key };
    const child = new Child(process.execPath, [EXAMPLE, "Europe/Berlin", receiver.url], { env });
    stack.defer(() => child.kill());
    expect([await child.exited, child.stderr]).toEqual([0, ""]);
    return child.stdout;
  };
  await stack.setClock("2027-03-27T12:00:00Z");
  await note("Shipped");
  expect(await run()).toBe("At 02:30 (Europe/Berlin). Next run: 2027-03-28T01:30:00.000Z\nNews: Shipped\n");
  await receiver.request(0);

  await note("Hired");
  await stack.setClock("2027-03-28T01:30:00Z");
  expect((await receiver.request(({ body }) => body.data.result === "News: Hired")).body.type).toBe("task.completed");
  expect((await stack.request("GET", "/v1/workspace/digest.md")).body).toBe("Hired");

  stack.model.script = call("finish", { summary: "Nothing new", status: "silent" });
  expect(await run()).toContain("Nothing new");
  expect((await stack.client.cronjobs.list()).data).toHaveLength(1);
  expect((await stack.client.deliveries.list({ channel: "webhook" })).data).toHaveLength(2);
});

test("a process killed while it sends loses no slot's task and no webhook, and repeats none under a new id", async () => {
  const { stack, receiver } = await start();
  const first = (await stack.spawnAll()).at(-1);
  const { cronjobs, tasks } = stack.client;
  receiver.answer = () => {};
  const input = { name: "Tick", schedule: "* * * * * *", prompt: "Go", webhook_url: receiver.url };
  const { id } = await cronjobs.create({ ...input, overlap: "allow" });
  const cutOff = (await receiver.request(1)).headers["webhook-id"];
  await first.kill();
  receiver.answer = (_, response) => response.end();
  await stack.spawn(stack.setup === "embedded" ? "start" : "worker");
  await until(() => receiver.requests.filter(({ headers }) => headers["webhook-id"] === cutOff).length > 1);
  await cronjobs.update(id, { enabled: false });

  const runs = (await cronjobs.runs(id, { limit: 500 })).data.reverse();
  const seconds = runs.map(({ slot }) => (Date.parse(slot) - Date.parse(runs[0].slot)) / 1000);
  expect(seconds).toEqual(runs.map((_, index) => index));
  const started = runs.flatMap(({ task_id }) => task_id ?? []).sort();
  expect((await tasks.list({ limit: 500 })).data.map((task) => task.id).sort()).toEqual(started);
  const arrived = () => new Map(receiver.requests.map(({ headers, body }) => [headers["webhook-id"], body.data.id]));
  await until(() => arrived().size >= started.length);
  expect([...arrived().values()].sort()).toEqual(started);
});
