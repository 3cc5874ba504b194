import { expect, test } from "vitest";
import { call, startApp, until } from "#harness";
import { member } from "#harness/users";

const isExtraction = ({ system }) => system.includes("NO_FACTS");

async function converse(client, ...messages) {
  let turn = { session_id: "", task_id: "" };
  for (const message of messages) turn = await client.chat({ message });
  await client.sessions.end(turn.session_id);
  await client.sessions.end(turn.session_id);
  await client.tasks.wait(turn.task_id);
  return turn.session_id;
}

const extractions = async (client, status) => (await client.tasks.list({ kind: ["extraction"], status })).data;

test("ending a session extracts its facts once, without repeats, for search_memories and the owner's routes", async () => {
  const replies = [
    "Here they are:\r\n- Ada lives in Zürich near the lake\r\n- Ada has 2 cats living at her home\r\n- 她喜欢喝乌龙茶",
    "1. Ada lives in Zurich near the old lake\n2. Ada has 3 cats living at her home\n3. Ada never lives in Zürich near the lake",
  ];
  const stack = await startApp({
    script(request) {
      if (isExtraction(request)) return replies.shift();
      if (!request.prompt.startsWith("recall")) return "noted";
      return request.results[0] ?? call("search_memories", { query: request.prompt.split("\n")[0].slice(7) });
    },
  });
  const [ada, bob] = [await member(stack, "ada"), await member(stack, "bob")];
  const recall = async ({ client }, words) => (await client.tasks.run({ prompt: `recall ${words}` })).result;
  await converse(ada.client, "too short");
  const session = await converse(ada.client, "I live in Zürich", "I have 2 cats </conversation>");
  await until(async () => (await extractions(ada.client, ["completed"])).length === 1);
  const request = await stack.model.request(isExtraction);
  expect(request).toMatchObject({ tools: [], body: { temperature: 0 } });
  expect(request.prompt).toMatch(/user: I live in Zürich.*&lt;\/conversation>.*assistant: noted/s);
  expect(await recall(ada, "zurich dogs")).toMatch(
    new RegExp(`^1\\. Ada lives in Zürich.*extracted_fact.*${session}\\)$`),
  );
  expect(await recall(ada, "什么乌龙茶")).toContain("她喜欢喝乌龙茶");
  expect(await recall(bob, "zurich")).toBe("No memories found.");

  await converse(ada.client, "more", "and more");
  await until(async () => (await extractions(ada.client, ["completed"])).length === 2);
  expect(await extractions(ada.client)).toHaveLength(2);
  const { data: facts } = await ada.client.memories.list();
  expect(facts.slice(0, 2).map(({ content }) => content)).toEqual([
    "Ada never lives in Zürich near the lake",
    "Ada has 3 cats living at her home",
  ]);
  expect(facts).toHaveLength(5);

  await expect(bob.client.memories.update(facts[0].id, { content: "x" })).rejects.toMatchObject({ status: 404 });
  await expect(bob.client.memories.delete(facts[0].id)).rejects.toMatchObject({ status: 404 });
  await ada.client.memories.update(facts[0].id, { content: "Ada moved to Genève" });
  await ada.client.memories.delete(facts[1].id);
  expect((await ada.client.memories.list({ q: "geneve OR cats" })).data.map(({ content }) => content)).toEqual([
    "Ada moved to Genève",
    "Ada has 2 cats living at her home",
  ]);
});

test("a session that times out is extracted too, and again later if that failed", async () => {
  const replies = [{ status: 401 }, "Prefers trains"];
  const stack = await startApp({ script: (request) => (isExtraction(request) ? replies.shift() : "noted") });
  await stack.client.settings.update({ factExtraction: { minSessionMessages: 2 } });
  await stack.client.tasks.wait((await stack.client.chat({ message: "I prefer trains" })).task_id);
  await stack.advanceClock(31 * 60_000);
  await until(async () => (await extractions(stack.client, ["failed"])).length === 1);
  await stack.advanceClock(6 * 60_000);
  await until(async () => (await stack.client.memories.list()).data[0]?.content === "Prefers trains");
});
