// More workers on a slow model, and what a step of 200 characters each way costs Postgres.
import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { call } from "../test/harness/model.ts";
import { cpuOf, drained, echoFile, echoing, report, scaled, submit, timed, withStack } from "./support.ts";

const TASK = { prompt: "Work", tools: ["echo"] };

await withStack({ script: (seen) => sleep(1000, echoing(3)(seen)) }, async (stack) => {
  const start = (role) => stack.spawn(role, { files: echoFile(stack) });
  await start("api");
  let running = 0;
  for (const workers of [1, 2, 4, 8]) {
    for (; running < workers; running++) await start("worker");
    const count = workers * 100 * scaled(4);
    const ms = await timed(() => submit(stack, count, TASK).then(() => drained(stack)));
    report(
      `Workers at four one-second model calls a task, ${workers}`,
      `${((1000 * count) / ms).toFixed(1)} tasks a second`,
    );
  }
});

const word = (): string => crc32(String(randomInt(20_000))).toString(36);
const wordy = ({ turn }) => (turn < 10 ? call("echo", { text: Array.from({ length: 27 }, word).join(" ") }) : "done");

const COUNTERS =
  "select pg_current_wal_lsn() - '0/0' as wal, pg_current_xact_id()::text::bigint as commits, pg_database_size(current_database()) as size";

for (const [label, modelMs, count, searches] of [
  ["flat out", 0, 5000, false],
  ["flat out, for a user who searches", 0, 5000, true],
  ["100 tasks on a one-second model", 1000, 200, false],
] as const) {
  const script = (seen) => (modelMs ? sleep(modelMs * (0.5 + Math.random()), wordy(seen)) : wordy(seen));
  await withStack({ script }, async (stack) => {
    await stack.spawnAll({ files: echoFile(stack) });
    if (searches) await stack.sql("insert into searchers (user_id) select id from users");
    const read = async () => ({ ...(await stack.sql(COUNTERS))[0], cpu: cpuOf(stack).postgres });
    const before = await read();
    await submit(stack, scaled(count), TASK).then(() => drained(stack));
    while ((await stack.sql("select from unindexed_tasks limit 1")).length > 0) await sleep(200);
    const after = await read();
    const each = (name: string, digits: number) =>
      ((after[name] - before[name]) / (10 * scaled(count))).toFixed(digits);
    report(
      `Postgres for each step, ${label}`,
      `${each("cpu", 2)} ms CPU, ${each("commits", 2)} commits, ${each("wal", 0)} B of WAL, ${each("size", 0)} B stored`,
    );
  });
}
