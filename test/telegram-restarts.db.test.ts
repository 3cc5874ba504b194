import { transact } from "@taskherd/core/core";
import { advanceOffset, readOffset } from "@taskherd/core/telegram/polling";
import { expect, test } from "vitest";
import { startStack, until } from "#harness";
import { linkAccount, MockTelegram, Refusal } from "#harness/telegram";

test("a long reply goes on after a 429 and a restart, no sooner than it may and with no part repeated", async () => {
  const text = "a".repeat(4096) + "b".repeat(4096) + "c".repeat(808);
  const stack = await startStack({ script: text });
  const telegram = await MockTelegram.start(stack);
  const first = await stack.launch();
  await linkAccount(stack, telegram, 1);
  let refusedAt: number;
  const later = [];
  telegram.before = (method, { chat_id }) => {
    const isPart = method === "sendMessage";
    // The first process's "typing" may have been on its way since before the refusal.
    if (refusedAt && chat_id && (isPart || stack.launched.length > 1)) later.push(Date.now());
    if (!isPart || telegram.calls(method).length !== 2) return;
    refusedAt = Date.now();
    throw new Refusal(429, "Too Many Requests: retry after 7", { retry_after: 7 });
  };
  telegram.requests.length = 0;
  telegram.say(1, "Write a lot");
  await until(async () => (await stack.sql("select from deliveries where last_error like '%429%'")).length);

  await first.stop();
  await stack.launch();
  await telegram.message(/^c/);
  expect(telegram.calls("sendMessage").map(({ body }) => body.text[0] + body.text.length)).toEqual([
    "a4096",
    "b4096",
    "b4096",
    "c808",
  ]);
  expect(telegram.sent.map(({ text }) => text).join("")).toBe(text);
  expect(later[0] - refusedAt).toBeGreaterThanOrEqual(7000);

  // Neither an update that was taken already nor a former poller moves the offset.
  await until(() => stack.logs.filter(({ msg }) => msg === "polling Telegram").length === 2);
  const offset = await readOffset(stack.core, 4242);
  const advance = (core, updateId) => transact(core, (tx) => advanceOffset(tx, 4242, updateId));
  expect([
    await advance(stack.core, offset - 1),
    await advance({ ...stack.core, processName: first.core.processName }, offset),
  ]).toEqual([false, false]);
  expect(await advance(stack.core, offset)).toBe(true);

  // Telegram may number updates afresh after a week without any, so an old offset must not be sent.
  await stack.advanceClock(7 * 86_400_000);
  await until(() => telegram.isPolled);
  const { length } = telegram.calls("getUpdates");
  telegram.endPoll();
  expect((await until(() => telegram.calls("getUpdates")[length])).body.offset).toBeUndefined();
});
