// Searches 1,000,000 messages of one user, and weighs what indexing adds to a task.
import { ok } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { catchUpOn } from "@taskherd/core/search/catch-up";
import { type HistoryRequest, readHistory } from "@taskherd/core/search/history";
import { call } from "../test/harness/model.ts";
import { cpuOf, openStack, percentile, scaled, timed } from "./support.ts";

const MESSAGES = scaled(1_000_000);
const TASKS = scaled(5000);
const VOCABULARY = 50_000;
const ROUNDS = 40;

let seed = 1;
function random(): number {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}
const between = (low: number, high: number): number => Math.floor(low * (high / low) ** random());
// As in real text, a word's frequency falls with its rank. The commonest is in most messages.
const word = (low = 1, high = VOCABULARY): string => ((between(low, high) * 2_654_435_761) % 2 ** 32).toString(36);
const hanzi = (length: number): string =>
  String.fromCodePoint(...Array.from({ length }, () => 0x4e00 + between(1, 3000)));
const text = (): string =>
  random() < 0.1 ? hanzi(between(8, 60)) : Array.from({ length: between(5, 60) }, () => word()).join(" ");

const SEARCHES: Record<string, () => Partial<HistoryRequest>> = {
  "a common word": () => ({ query: word(1, 30) }),
  "a middling word": () => ({ query: word(30, 2000) }),
  "a rare word": () => ({ query: word(2000) }),
  "two words": () => ({ query: `${word()} ${word()}` }),
  "a phrase": () => ({ query: `"${word()} ${word()}"` }),
  "a prefix": () => ({ query: `${word().slice(0, 4)}*` }),
  "OR and NOT": () => ({ query: `(${word()} OR ${word()}) NOT ${word()}` }),
  Chinese: () => ({ query: hanzi(between(2, 5)) }),
  "a word, a role and a start": () => ({
    query: word(),
    role: "user",
    start: new Date(Date.now() - 3e9).toISOString(),
  }),
};

const stack = await openStack({
  setup: "postgres",
  script: ({ turn, prompt }) =>
    turn < 5 ? call("list_tasks", { limit: turn + 1, status: "paused" }) : `done ${prompt}`,
});
const one = async (query: string): Promise<number> => Number(Object.values((await stack.sql(query))[0])[0]);
const p95 = (times: number[]): string => percentile(times, 95).toFixed(1);

async function caughtUp(): Promise<void> {
  const behind = "select exists (select from unindexed_messages) or exists (select from unindexed_tasks)";
  while ((await stack.core.run({ name: "behind", text: `${behind} as behind` }, [])).some((row) => row.behind))
    await sleep(200);
}

/** Of this process, in which taskherd runs, and of the database. */
function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000 + cpuOf(stack).postgres;
}

async function weighTasks(userId: string): Promise<void> {
  for (let made = 0; made < TASKS; made += 500) {
    const tasks = Array.from({ length: Math.min(500, TASKS - made) }, () => ({
      prompt: text(),
      tools: ["list_tasks"],
    }));
    await stack.request("POST", "/v1/tasks/batch", { tasks });
  }
  while ((await one("select count(*) from tasks where finished_at is null")) > 0) await sleep(1000);
  await caughtUp();
  const before = cpuMs();
  const ms = await timed(() => catchUpOn(stack.core)(userId).then(ok));
  console.log(`ms that a first search waits for ${TASKS} earlier tasks: ${Math.round(ms)}`);
  console.log(`indexing, CPU ms per task of 5 tool steps: ${((cpuMs() - before) / TASKS).toFixed(3)}`);
  console.log(
    `index bytes per task: ${Math.round((await one("select pg_total_relation_size('search_index')")) / TASKS)}`,
  );
}

async function fill(userId: string): Promise<void> {
  for (let made = 0; made < MESSAGES; made += 20_000) {
    await stack.sql(
      `with made as (
        insert into messages (id, user_id, session_id, created_at, source, role, content)
        select gen_random_uuid(), $1, md5(((n + $3) / 40)::text)::uuid, now() - ($4 - $3 - n) * interval '30 s', 'web',
          case n % 2 when 0 then 'user' else 'assistant' end, content
        from unnest($2::text[]) with ordinality as m(content, n) returning id
      ) insert into unindexed_messages select id from made`,
      [userId, Array.from({ length: Math.min(20_000, MESSAGES - made) }, text), made, MESSAGES],
    );
    await caughtUp();
  }
  await stack.sql("vacuum analyze");
  console.log(`messages indexed: ${await one("select count(*) from search_index where last_seq is null")}`);
}

async function timeSearches(id: string): Promise<void> {
  const all: number[] = [];
  for (const [kind, request] of Object.entries(SEARCHES)) {
    let found = 0;
    for (let round = 0; round < ROUNDS; round++) {
      const startedAt = performance.now();
      found += (await readHistory(stack.core, { id }, { ...request(), limit: 100, offset: 0 })).hits.length;
      all.push(performance.now() - startedAt);
    }
    ok(found > 0, `${kind} found nothing`);
    console.log(`p95 ms, ${kind}: ${p95(all.slice(-ROUNDS))}`);
  }
  console.log(`p95 ms, all searches: ${p95(all)}`);
}

async function timeFreshness(id: string): Promise<void> {
  const times: number[] = [];
  for (let round = 0; round < 10; round++) {
    await sleep(random() * 1000);
    const [query, startedAt] = [`fresh${round}word`, performance.now()];
    await stack.client.chat({ message: query });
    while ((await readHistory(stack.core, { id }, { query, limit: 1, offset: 0 })).total === 0) await sleep(20);
    times.push(performance.now() - startedAt);
  }
  console.log(`ms until a new message is found, worst of 10: ${Math.round(Math.max(...times))}`);
}

try {
  await stack.launch();
  const [{ id: admin }] = await stack.sql("select id from users");
  await weighTasks(admin);
  await fill(admin);
  await timeSearches(admin);
  await timeFreshness(admin);
} finally {
  await stack.stop();
}
