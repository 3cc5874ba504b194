import { expect, test } from "vitest";
import { call, latch, startStack, until } from "#harness";
import { holdBatches, linkAccount, MockTelegram } from "#harness/telegram";

function script({ system, messages, results }) {
  if (!system.includes("<task_system>"))
    return results.length > 0 ? `Deployed to ${results[0]}` : call("ask_user", { question: "Which region?" });
  const { role, content } = messages.at(-1);
  if (role === "tool") return "On it";
  if (content.startsWith("<task_injection")) return `Retold: ${content}`;
  if (content.startsWith("Deploy")) return call("create_task", { name: "deploy", prompt: "Deploy it" });
  return call("resume_task", { task_id: /"task_id":"([^"]+)"/.exec(system)[1], message: "north" });
}

test("three workers have one poller, and losing it drops and repeats no message", { timeout: 180_000 }, async () => {
  const stack = await startStack({ script });
  const telegram = await MockTelegram.start(stack);
  await stack.launch("api");
  const workers = await Promise.all([1, 2, 3].map(() => stack.spawn("worker")));
  await linkAccount(stack, telegram, 1, { batchingDelayMs: 10_000 });
  const count = async (rows) => (await stack.sql(`select from ${rows}`)).length;
  const settled = () =>
    until(
      async () =>
        (await count("tasks where kind = 'chat' and finished_at is null")) +
          (await count("deliveries where status = 'pending'")) ===
        0,
    );
  const pollers = [];
  async function nextPoller() {
    const fresh = () =>
      workers.filter((worker) => worker.output.includes("polling Telegram") && !pollers.includes(worker));
    await until(() => fresh().length);
    expect(fresh()).toHaveLength(1);
    pollers.push(...fresh());
    return pollers.at(-1);
  }

  let closeBatch = await holdBatches(stack);
  telegram.say(1, "Deploy the site");
  await until(() => count("telegram_inbox"));
  await closeBatch();
  await telegram.message(/Question: deploy.*Which region/s);
  await settled();
  closeBatch = await holdBatches(stack);

  // One message is stored and confirmed, and one is stored but not confirmed, when the poller is killed.
  const first = await nextPoller();
  telegram.say(1, "one");
  await until(() => telegram.unconfirmed === 0 && telegram.isPolled);
  const confirming = latch();
  telegram.before = (method) => method === "getUpdates" && new Promise(() => confirming.open());
  telegram.say(1, "two");
  await confirming.opened;
  telegram.before = () => {};
  expect([await count("telegram_inbox"), telegram.unconfirmed]).toEqual([2, 1]);
  await first.kill();

  // The next poller is handed one while it is frozen, and wakes after a third has stored it.
  const second = await nextPoller();
  await until(() => telegram.unconfirmed === 0);
  expect(telegram.conflicts).toBe(0);
  second.process.kill("SIGSTOP");
  telegram.say(1, "three");
  await nextPoller();
  await until(async () => (await count("telegram_inbox")) === 3);
  second.process.kill("SIGCONT");
  await until(async () => (await count("workers where state = 'live'")) === 2);
  await closeBatch();

  await telegram.message(/Deployed to north/);
  await settled();
  const said = await stack.sql("select content from messages where role = 'user' order by created_at");
  expect(said.map(({ content }) => content)).toEqual(["Deploy the site", "one\n\ntwo\n\nthree"]);
  expect(telegram.sent.map(({ text }) => text.replace(/\n.*tokens\n/, "")).sort()).toEqual([
    "On it",
    "On it",
    "✅ Completed: deploy\nDeployed to north",
    "❓ Question: deploy\nWhich region?",
  ]);
  expect(await count("telegram_inbox")).toBe(0);
});
