import { expect, test } from "vitest";
import { call, latch, startApp, until } from "#harness";

const messagesOf = async (stack, id) => (await stack.client.sessions.messages(id)).data.reverse();
const lastOf = (request) => request.messages.at(-1);

test("turns run one at a time, see the earlier ones with their calls, and each leaves one reply", async () => {
  const held = latch();
  const stack = await startApp({
    async script(request) {
      const { role, content } = lastOf(request);
      if (content.startsWith("first")) return call("write_file", { path: "a.txt", content: "A" });
      if (role !== "tool") return `heard ${content.split("\n")[0]}`;
      await held.opened;
      return "written";
    },
  });
  const first = await stack.client.chat({ message: "first" });
  const send = () => stack.request("POST", "/v1/chat", { message: "second" }, { "idempotency-key": "k" });
  const [second, repeat] = [await send(), await send()];
  expect([second.status, repeat.status, repeat.body]).toEqual([201, 200, second.body]);
  expect(second.body.session_id).toBe(first.session_id);
  expect(await stack.client.tasks.get(second.body.task_id)).toMatchObject({ kind: "chat", status: "waiting" });

  held.open();
  await stack.client.tasks.wait(second.body.task_id);
  expect((await messagesOf(stack, first.session_id)).map(({ role, content }) => `${role}: ${content}`)).toEqual([
    "user: first",
    "user: second",
    "assistant: written",
    "assistant: heard second",
  ]);
  const [, before, after] = stack.model.requests;
  expect(after.messages.slice(0, before.messages.length)).toEqual(before.messages);
  expect(after.messages.map(({ role }) => role).join(" ")).toBe("system user assistant tool assistant user");
  expect(after.system).toMatch(/<available_tools>.*<task_system>.*<workspace>.*<current_date>.*<language>/s);
  expect(after.tools).not.toContain("ask_user");

  await stack.advanceClock(31 * 60_000);
  await until(async () => (await stack.client.sessions.list()).data[0].ended_at);
  const late = await stack.request("POST", "/v1/chat", { message: "late", session_id: first.session_id });
  expect(late.status).toBe(409);
  const fresh = await stack.client.chat({ message: "third" });
  expect(fresh.session_id).not.toBe(first.session_id);
  expect((await stack.model.request(({ prompt }) => prompt.startsWith("third"))).messages).toHaveLength(2);
  expect((await stack.client.sessions.list()).data.map(({ title }) => title)).toEqual(["third", "first"]);
});
