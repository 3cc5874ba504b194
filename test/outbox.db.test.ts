import { transact } from "@taskherd/core/core";
import { type RemoteChannel, RetryLater, Undeliverable } from "@taskherd/core/outbox/channel";
import { enqueue } from "@taskherd/core/outbox/enqueue";
import { localChore } from "@taskherd/core/outbox/local";
import { remoteChore } from "@taskherd/core/outbox/remote";
import { expect, test } from "vitest";
import { latch, startStack, until } from "#harness";

/** With no worker, so that the test runs the chores itself. */
async function start(options = {}) {
  const stack = await startStack(options);
  const running = await stack.launch("start");
  await running.worker.stop();
  const { core } = stack;
  const [{ id: user_id }] = await stack.sql("select id from users");
  const write = (channel, rows) =>
    transact(core, (tx) =>
      enqueue(
        tx,
        rows.map((row) => ({ user_id, channel, type: "test", ...row })),
      ),
    );
  const statuses = async () =>
    (await stack.sql("select status from deliveries order by seq")).map(({ status }) => status).join();
  /** Runs the chores until the rows are in that state. */
  const runUntil = (chores, wanted) =>
    until(async () => {
      await Promise.all(chores.map((chore) => chore.run(core, new AbortController().signal)));
      return typeof wanted === "function" ? wanted() : (await statuses()) === wanted;
    });
  return { stack, core, write, runUntil };
}

test("a lane goes in order across workers, resumes from its progress, and holds up no other lane", async () => {
  const { stack, write, runUntil } = await start();
  const sent = [];
  let throttled = false;
  const channel: RemoteChannel<string[]> = {
    name: "telegram",
    perLane: "in order",
    async send(_, { payload, progress }, { saveProgress }) {
      for (let part = Number(progress ?? 0); part < payload.length; part++) {
        if (payload[part] === "bad") throw new Undeliverable("blocked");
        if (payload[part] === "a2" && !throttled) {
          throttled = true;
          throw new RetryLater("slow down", 3_600_000);
        }
        sent.push(payload[part]);
        await saveProgress(part + 1);
      }
    },
  };
  await write("telegram", [
    { lane: "a", payload: ["a1", "a2", "a3"] },
    { lane: "a", payload: ["a4"] },
    { lane: "b", payload: ["bad"] },
    { lane: "b", payload: ["b1"] },
  ]);
  const twoWorkers = () => [remoteChore(channel), remoteChore(channel)];
  await runUntil(twoWorkers(), "pending,pending,failed,delivered");
  await until(async () => (await stack.sql("select from deliveries where last_error = 'slow down'")).length);
  expect(sent.toSorted()).toEqual(["a1", "b1"]);
  await stack.advanceClock(3_600_000);
  await runUntil(twoWorkers(), "delivered,delivered,failed,delivered");
  expect(sent.slice(2)).toEqual(["a2", "a3", "a4"]);
});

test("a row whose lease ran out is sent by another worker, and the first can store nothing", async () => {
  const { stack, core, write, runUntil } = await start();
  const [thaw, refused] = [latch(), latch<string>()];
  let started = false;
  const frozen = remoteChore({
    name: "telegram",
    perLane: 4,
    async send(_, __, { saveProgress }) {
      started = true;
      await thaw.opened;
      await saveProgress("stale").catch((error) => refused.open(error.message));
      throw new Undeliverable("stale");
    },
  });
  await write("telegram", [{ lane: "a", payload: 1 }]);
  await runUntil([frozen], () => started);
  await stack.advanceClock(60_000);
  await runUntil([remoteChore({ name: "telegram", perLane: 4, send: async () => {} })], "delivered");
  thaw.open();
  expect(await refused.opened).toMatch(/taken this delivery over/);
  await frozen.drain(core);
  const rows = await stack.sql("select status, attempts, progress, payload from deliveries");
  expect(rows).toEqual([{ status: "delivered", attempts: 2, progress: null, payload: null }]);
});

test("a local channel's writes happen once, and a bad row holds back only itself", async () => {
  const { stack, write, runUntil } = await start({ expectedErrors: /A delivery failed/ });
  await stack.sql("create table got (n int)");
  let broken = true;
  const chore = localChore<number>({
    name: "chat",
    async deliver(tx, { payload }) {
      await tx.run({ name: "got", text: "insert into got values ($1)" }, [payload]);
      if (payload === 2 && broken) throw new Error("no room");
    },
  });
  await write("chat", [{ payload: 1 }, { payload: 2 }, { payload: 3 }]);
  await runUntil([chore, chore], "delivered,pending,delivered");
  broken = false;
  await runUntil([chore, chore], "delivered,delivered,delivered");
  expect((await stack.sql("select n from got order by n")).map(({ n }) => n)).toEqual([1, 2, 3]);
});
