import { readdirSync } from "node:fs";
import { join } from "node:path";
import { stopTurns } from "@taskherd/core/chat/turns";
import { transact } from "@taskherd/core/core";
import { action } from "taskherd";
import { expect, test } from "vitest";
import { z } from "zod";
import { call, calls, latch, startApp, startStack, until } from "#harness";
import { member } from "#harness/users";

const lastOf = (request) => request.messages.at(-1);

/** Every message of the user, oldest first. */
async function chatOf(client) {
  const { data: sessions } = await client.sessions.list();
  const pages = await Promise.all(sessions.map(({ id }) => client.sessions.messages(id)));
  return pages.flatMap(({ data }) => data).reverse();
}
const typesIn = async (client) => (await chatOf(client)).map(({ role, metadata }) => metadata.type ?? role);

async function follow(stack, client) {
  const [events, stop, connected] = [[], new AbortController(), latch<boolean>()];
  stack.defer(() => stop.abort());
  void (async () => {
    for await (const event of client.events({}, { signal: stop.signal, onConnection: connected.open }))
      events.push(event);
  })().catch(() => {});
  await connected.opened;
  return events;
}

test("reminders and cronjobs post without a model until the user has chatted, and stream to their owner only", async () => {
  const stack = await startStack({
    script: ({ prompt }) => (prompt.startsWith("quiet") ? call("finish", { summary: "x", status: "silent" }) : "sunny"),
  });
  await stack.launch("api");
  const { core } = await stack.launch("worker");
  const [ada, bob] = [await member(stack, "ada"), await member(stack, "bob")];
  const [events, others] = [await follow(stack, ada.client), await follow(stack, bob.client)];
  // Events are live only, and the worker sends them once it has heard that someone listens.
  await until(() => [ada, bob].every(({ id }) => core.hints.isHeard(id)));
  const runCronjob = async (fields) => {
    const { id } = await ada.client.cronjobs.create({ name: "job", schedule: "0 0 1 1 *", ...fields });
    const { task_id } = await ada.client.cronjobs.run(id);
    if (task_id) await ada.client.tasks.wait(task_id);
  };
  const posted = (count) => until(() => events.filter(({ type }) => type === "chat.message").length === count);

  const long = "Call Grandma. ".repeat(600);
  const reminder = await ada.client.reminders.create({ message: long, in_seconds: 60 });
  await stack.advanceClock(61_000);
  await posted(1);
  expect(events[0]).toMatchObject({
    type: "reminder.due",
    data: { id: reminder.id, message: long, status: "delivered" },
  });
  await runCronjob({ prompt: "Stretch", action_type: "injection" });
  await posted(2);
  expect(stack.model.requests).toEqual([]);
  await ada.client.tasks.run({ prompt: "not from a chat" });
  await runCronjob({ prompt: "quiet" });
  await runCronjob({ prompt: "weather" });
  await posted(3);
  await ada.client.chat({ message: "thanks" });
  await posted(5);
  expect(stack.model.requests.at(-1).prompt).toMatch(/^<notice_shown_to_user>\nCall Grandma/);
  await runCronjob({ prompt: "weather" });
  await posted(7);

  expect((await typesIn(ada.client)).join(" ")).toBe(
    "reminder cronjob_message task_result user assistant task_result task_retelling",
  );
  expect(events.filter(({ type }) => type === "chat.message").map(({ data }) => data)).toEqual(
    await chatOf(ada.client),
  );
  expect(events.some(({ type, data }) => type === "task.changed" && data.status === "completed")).toBe(true);
  expect(others).toEqual([]);
  const [{ session_id }] = await chatOf(ada.client);
  await expect(bob.client.sessions.messages(session_id)).rejects.toMatchObject({ status: 404 });
  await expect(bob.client.sessions.end(session_id)).rejects.toMatchObject({ status: 404 });
  await expect(bob.client.chat({ message: "hi", session_id })).rejects.toMatchObject({ status: 404 });
});

test("a new message refuses a pending approval and the calls behind it, stopping drops waiting turns, and a failure is told", async () => {
  let paid = 0;
  const pay = action({ name: "pay", description: "Pay", schema: z.object({}), approval: true, handler: () => ++paid });
  const stack = await startApp({
    actions: [pay],
    script(request) {
      const { role, content } = lastOf(request);
      if (role === "tool") return "Not paid.";
      if (content.includes("break")) return { status: 401 };
      if (content.startsWith("hang")) return undefined;
      return content.startsWith("pay") ? calls(call("pay"), call("pay")) : "Hello.";
    },
  });
  const { client } = stack;
  const say = async (message) => client.tasks.wait((await client.chat({ message })).task_id);
  const paused = await say("pay");
  expect(paused.pending.kind).toBe("approval");
  await say("never mind");
  expect([paid, (await client.tasks.get(paused.id)).status]).toEqual([0, "completed"]);

  await client.chat({ message: "hang" });
  await client.chat({ message: "behind it" });
  await stack.model.request((request) => lastOf(request).content.startsWith("hang"));
  expect(await transact(stack.core, (tx) => stopTurns(tx, { id: paused.user_id }))).toBe(2);
  await say("break");
  expect((await typesIn(client)).join(" ")).toBe(
    "user turn_paused user assistant assistant user user user turn_failed",
  );
  const seen = JSON.stringify(stack.model.requests.at(-1).messages);
  expect(seen).toMatch(/hang.*The user stopped the reply.*break/);
  expect(seen).not.toContain("behind it");
  expect((await stack.request("POST", "/v1/chat", { message: "x".repeat(2 ** 20 + 1) })).status).toBe(413);
});

test("a sent file is a copy that goes with the reply, to its owner only, until it expires", async () => {
  const stack = await startApp({
    script: [
      calls(
        call("write_file", { path: "a.png", content: "first" }),
        call("send_file_to_user", { path: "a.png", filename: "../é.png", caption: "Look" }),
        call("write_file", { path: "a.png", content: "" }),
        call("send_file_to_user", { path: "a.png" }),
        call("send_file_to_user", { path: "." }),
      ),
      "Here.",
    ],
  });
  const [{ client, id }, bob] = [await member(stack, "ada"), await member(stack, "bob")];
  await client.tasks.wait((await client.chat({ message: "send it" })).task_id);
  const { files } = (await chatOf(client)).at(-1);
  expect(files).toMatchObject([{ name: "é.png", kind: "image", mime_type: "image/png", size: 5, caption: "Look" }]);
  expect(stack.model.requests[1].results.slice(3).join()).toMatch(/is empty.*is a directory/);
  expect(await (await client.files.read(files[0].id)).text()).toBe("first");
  await expect(bob.client.files.read(files[0].id)).rejects.toMatchObject({ status: 404 });

  await client.tasks.run({ prompt: "send it" });
  expect(stack.model.requests.at(-1).results[1]).toMatch(/no tool/i);

  await stack.client.settings.update({ uploads: { retentionDays: 1 } });
  await stack.advanceClock(25 * 3_600_000);
  await until(async () => (await stack.request("GET", files[0].url_path)).status === 404);
  await until(() => readdirSync(join(stack.env.TASKHERD_DATA_DIR, "files", id)).length === 0);
});

test("a long task posts one status update per interval, and its result goes to the ended session that made it", async () => {
  const held = latch<string>();
  const stack = await startApp({
    env: { TASKHERD_LEASE_SECONDS: "3600" },
    script(request) {
      if (request.prompt.startsWith("dig")) return held.opened;
      return request.turn === 0 ? call("create_task", { name: "Dig", prompt: "dig" }) : "Right.";
    },
  });
  const { client } = stack;
  await client.settings.update({
    tasks: { statusUpdates: { enabled: true, intervalMinutes: 2 } },
    factExtraction: { enabled: false },
  });
  const { session_id, task_id } = await client.chat({ message: "go" });
  await client.tasks.wait(task_id);
  await stack.model.request(({ prompt }) => prompt.startsWith("dig"));
  const [{ started_at }] = (await client.tasks.list()).data;
  const runFor = (seconds) => stack.stopClock(new Date(Date.parse(started_at) + seconds * 1000).toISOString());
  for (const intervals of [1, 2]) {
    await runFor(intervals * 120 + 1);
    await until(async () => (await chatOf(client)).length === 2 + intervals);
    await runFor(intervals * 120 + 2);
  }
  await stack.advanceClock(1000);
  await client.sessions.end(session_id);
  held.open("gold");
  await until(async () => (await chatOf(client)).length === 6);
  expect((await typesIn(client)).slice(2).join(" ")).toBe(
    "task_status_update task_status_update task_result task_retelling",
  );
  expect((await chatOf(client))[3].content).toBe('"Dig" is still running: 4 min, 0 tool calls, 0 tokens.');
  expect((await client.sessions.list()).data).toHaveLength(1);
});

test("a subtask's question reaches the chat and can be answered in a later session, and only its parent reports", async () => {
  const stack = await startApp({
    script(request) {
      const { prompt, turn, results, system } = request;
      if (system.includes("NO_FACTS")) return "NO_FACTS";
      if (prompt.startsWith("inner")) return results[0] ?? call("ask_user", { question: "Colour?" });
      if (prompt.startsWith("outer") && turn === 1)
        return call("wait_for_tasks", { task_ids: /[\da-f-]{36}/.exec(results[0]).slice(0, 1) });
      if (prompt.startsWith("outer"))
        return turn === 0 ? call("create_task", { name: "In", prompt: "inner" }) : "painted";
      if (turn > 0) return "Right.";
      if (prompt.startsWith("go")) return call("create_task", { name: "Out", prompt: "outer" });
      return call("resume_task", { task_id: /"task_id":"(.+?)"/.exec(system)[1], message: "blue" });
    },
  });
  const { client } = stack;
  const retold = (count) =>
    until(async () => (await typesIn(client)).filter((type) => type === "task_retelling").length === count);
  const { session_id } = await client.chat({ message: "go" });
  await retold(1);
  await client.sessions.end(session_id);
  await client.chat({ message: "blue" });
  await retold(2);
  const results = (await chatOf(client)).filter(({ metadata }) => metadata.type === "task_result");
  expect(results.map(({ content }) => content)).toEqual(["Colour?", "painted"]);
});
