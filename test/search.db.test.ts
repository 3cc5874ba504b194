import { sendMessage } from "@taskherd/core/chat/turns";
import { transact } from "@taskherd/core/core";
import { catchUpOn } from "@taskherd/core/search/catch-up";
import { readHistory } from "@taskherd/core/search/history";
import { indexForSearch } from "@taskherd/core/search/indexer";
import { dropUnsearchedTasks } from "@taskherd/core/search/searchers";
import { expect, test } from "vitest";
import { call, latch, startApp, until } from "#harness";
import { member } from "#harness/users";

/** Left to itself, a busy worker puts off indexing tasks for half a minute. */
const indexed = (stack, { hurry = true } = {}) =>
  until(async () => {
    if (hurry) for (const { id } of await stack.sql("select id from users")) await catchUpOn(stack.core)(id);
    const [{ behind }] =
      await stack.sql(`select exists (select from unindexed_messages) or exists (select from unindexed_tasks)
      or exists (select from tasks where finished_at is null) as behind`);
    return !behind;
  });

const searcher =
  (stack, id) =>
  async (query, rest = {}) => {
    const { hits } = await readHistory(stack.core, { id }, { query, limit: 100, offset: 0, ...rest });
    return hits.map(({ content }) => content);
  };

const TEXTS = {
  cafe: "Le CAFÉ de Zürich ferme à la Straße",
  beijing: "我明天去北京开会",
  tokyo: "東京タワーでラーメンを食べた",
  gas: "ガスの請求書",
  red: "red fox, red hen, red barn",
  fox: "the quick fox saw one red apple in an orchard",
};

test("chat messages and tasks' transcripts are found in the same ways, in any language, by their owner only", async () => {
  const stack = await startApp({ script: "ok" });
  const [ada, bob] = [await member(stack, "ada"), await member(stack, "bob")];
  await catchUpOn(stack.core)(ada.id);
  for (const text of Object.values(TEXTS)) {
    await ada.client.chat({ message: text });
    await ada.client.tasks.create({ prompt: text });
  }
  await indexed(stack, { hurry: false });
  const search = searcher(stack, ada.id);
  const { cafe, beijing, tokyo, gas, red, fox } = TEXTS;
  const expected: [string, string[]][] = [
    ["cafe ZURICH strasse", [cafe]],
    ["cafe\u0301", [cafe]],
    ["北京", [beijing]],
    ["京", [beijing, tokyo]],
    ["会", [beijing]],
    ["北京开会", [beijing]],
    ["京北", []],
    ["ラーメン 東京", [tokyo]],
    ["ｶﾞｽ", [gas]],
    ["カス", []],
    ['"red fox"', [red]],
    ["orch*", [fox]],
    ["fox NOT hen", [fox]],
    ["(hen OR apple) AND fox", [fox, red]],
    ["fox cafe", []],
    ['"fox (apple AND', [fox]],
    ["fox ok", []],
    ["'; & | !:* \\", []],
  ];
  for (const [query, texts] of expected)
    for (const source of ["web", "task"])
      expect((await search(query, { source })).sort(), `${query} in ${source}`).toEqual(texts.sort());
  expect(await search("red", { source: "web" })).toEqual([red, fox]);
  expect(await searcher(stack, bob.id)("red")).toEqual([]);
  expect(await searcher(stack, bob.id)(undefined)).toEqual([]);

  const everything = await search(undefined);
  expect(everything).toHaveLength(24);
  for (const offset of [1, 6, 13, 22])
    expect(await search(undefined, { offset, limit: 5 })).toEqual(everything.slice(offset, offset + 5));
  expect(await search(undefined, { source: "task", role: "user", offset: 4 })).toHaveLength(2);
});

test("read_chat_history covers tool calls while a task runs, filters in the set zone, and forgets deleted tasks", async () => {
  const held = latch();
  const stack = await startApp({
    async script({ prompt, turn, results }) {
      if (prompt.startsWith("{"))
        return turn ? results[0] : call("read_chat_history", JSON.parse(prompt.split("\n")[0]));
      if (turn === 0) return call("write_file", { path: "bird.txt", content: `one\n${prompt.split(" ")[0]}bird` });
      if (prompt.startsWith("humming")) await held.opened;
      return "saved";
    },
  });
  const ask = async (args) => (await stack.client.tasks.run({ prompt: JSON.stringify(args) })).result;
  await stack.client.settings.update({ timezone: "Asia/Tokyo" });
  await stack.setClock("2040-03-01T16:00:00Z");
  const task = await stack.client.tasks.create({ prompt: "humming please" });
  const search = searcher(stack, task.user_id);
  await until(async () => {
    await catchUpOn(stack.core)(task.user_id);
    return (await search("hummingbird")).length > 0;
  });
  held.open();
  const { session_id } = await transact(stack.core, (tx) =>
    sendMessage(tx, { id: task.user_id }, { message: "black please", source: "telegram" }),
  );
  await indexed(stack);

  expect(await ask({ query: "hummingbird", role: "tool", start: "2040-03-02" })).toMatch(
    /^\[2040-03-02T01:0\d:\d\d\+09:00\] \[task\] \[tool\]\nwrite_file\(.*hummingbird"\}\)\n\nShown: 1\. Total: 1\.$/,
  );
  expect(await ask({ query: "hummingbird", end: "2040-03-02" })).toBe("No messages found.");
  expect(await ask({ session_id, limit: 0 })).toMatch(
    /\[telegram\] \[user\]\nblack please\n\n.*Total: 4\. Next offset: 1/,
  );
  expect(await ask({ start: "last week" })).toMatch(/start: "last week" is no ISO 8601/);
  expect(await search("blackbird", { source: "telegram" })).toHaveLength(1);
  expect(await search("saved", { role: "assistant" })).toHaveLength(2);

  await stack.client.tasks.delete(task.id);
  expect(await stack.sql("select at from search_index where ref = $1", [task.id])).toEqual([]);
});

test("only a user who searches has tasks indexed, and the first search finds all the earlier ones", async () => {
  const stack = await startApp({
    script: ({ prompt, turn, results }) => {
      if (!prompt.startsWith("Find")) return "ok";
      return turn ? results[0] : call("read_chat_history", { query: "parcel", role: "user", limit: 500, offset: 299 });
    },
  });
  const [ada, bob] = [await member(stack, "ada"), await member(stack, "bob")];
  await ada.client.tasks.createMany(Array(300).fill({ prompt: "parcel" }));
  await ada.client.tasks.create({ prompt: "parcel that never starts", queue: "idle" });
  await bob.client.tasks.run({ prompt: "parcel" });
  await until(async () => (await ada.client.tasks.stats()).counts.completed === 300);
  await until(async () => {
    await indexForSearch.run(stack.core);
    await dropUnsearchedTasks.run(stack.core);
    return (await stack.sql("select from unindexed_tasks")).length === 0;
  });
  expect(await stack.sql("select from search_index")).toEqual([]);

  // One that gives up says so, and the next goes on from there.
  expect(await catchUpOn(stack.core)(ada.id, AbortSignal.abort())).toBe(false);
  for (const { result } of await Promise.all([1, 2, 3].map(() => ada.client.tasks.run({ prompt: "Find them" }))))
    expect(result).toMatch(/\nparcel\b.*Shown: 1\. Total: 300\.$/s);
  expect(await stack.sql("select distinct user_id from search_index")).toEqual([{ user_id: ada.id }]);
});

test("a text with more distinct words than a tsvector holds is saved in full and found by its first word", async () => {
  const latin = Array.from({ length: 150_000 }, (_, n) => `w${String(n).padStart(7, "0")}`).join(" ");
  const chinese = Array.from({ length: 120_000 }, (_, n) =>
    String.fromCodePoint(0x4e00 + (n % 20_000), 0x5e00 + Math.floor(n / 7), 0x4e00 + ((n * 31) % 20_000)),
  ).join(" ");
  const stack = await startApp({ script: ({ prompt }) => (prompt.startsWith("latin") ? latin : chinese) });
  await stack.client.settings.update({ factExtraction: { enabled: false } });
  for (const [name, text] of Object.entries({ latin, chinese })) {
    const task = await stack.client.tasks.run({ prompt: name });
    const turn = await stack.client.chat({ message: name });
    await indexed(stack);
    expect(task.result === text).toBe(true);
    expect((await stack.client.sessions.messages(turn.session_id)).data[0].content === text).toBe(true);
    for (const source of ["web", "task"])
      expect(await searcher(stack, task.user_id)(text.split(" ", 1)[0], { source })).toHaveLength(1);
    await stack.client.sessions.end(turn.session_id);
  }
});

test("a journal that takes many pages is indexed once, and a common word gives its newest matches", async () => {
  const filler = (turn) =>
    Array.from({ length: 12_000 }, (_, n) => ((n + 1) * (turn + 7) * 2654435761).toString(36).slice(-6));
  const stack = await startApp({
    script: ({ turn }) =>
      turn < 15
        ? { text: `marker ${filler(turn).join(" ")}`, ...call("write_file", { path: `f${turn}`, content: "x" }) }
        : "end",
  });
  const task = await stack.client.tasks.run({ prompt: "go", loop_detection: false });
  await indexed(stack);
  await stack.sql("delete from search_index");
  await stack.sql("insert into unindexed_tasks (id, user_id) values ($1, $2), ($1, $2)", [task.id, task.user_id]);
  await indexed(stack);
  expect(await searcher(stack, task.user_id)("marker")).toHaveLength(15);

  await stack.sql(
    `with made as (
      insert into messages (id, user_id, session_id, created_at, source, role, content)
      select gen_random_uuid(), $1, $1, now() + n * interval '1 s', 'web', 'user', 'common n' || n from generate_series(1, 7001) n
      returning id
    ) insert into unindexed_messages select id from made`,
    [task.user_id],
  );
  await indexed(stack);
  const found = await readHistory(stack.core, { id: task.user_id }, { query: "common", limit: 1, offset: 0 });
  expect(found).toMatchObject({ hits: [{ content: "common n7001" }], estimate: "newest" });
  expect(await searcher(stack, task.user_id)("common n1")).toEqual(["common n1"]);
});
