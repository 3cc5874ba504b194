// Speed beside a great deal of other work: stored tasks, a long journal, another user's backlog.
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../test/harness/model.ts";
import type { Stack } from "../test/harness/stack.ts";
import { seedTasks } from "./seed-tasks.ts";
import { echoFile, echoing, percentile, report, scaled, submit, timed, withStack } from "./support.ts";

const TASK = { prompt: "Work", tools: ["echo"] };

/** Tasks a second, counted at the model, from a queue that stays full. */
async function throughput(stack: Stack): Promise<number> {
  let ended = 0;
  stack.model.script = (seen) => {
    if (seen.turn === 10) ended++;
    return echoing(10)(seen);
  };
  await submit(stack, 30_000, { ...TASK, priority: 100 });
  const worker = await stack.spawn("worker", { files: echoFile(stack) });
  await sleep(5000);
  const before = ended;
  const ms = await timed(() => sleep(15_000));
  const rate = (1000 * (ended - before)) / ms;
  await worker.kill("SIGTERM");
  return rate;
}

const [empty, full] = [0, scaled(1_000_000)].map(
  (stored) => () =>
    withStack({}, async (stack) => {
      await stack.spawn("api", { files: echoFile(stack) });
      if (stored > 0) await seedTasks(stack, stored);
      await stack.sql("checkpoint");
      return throughput(stack);
    }),
);
const rates = [await empty(), await full()];
report(
  `Throughput with ${scaled(1_000_000)} finished and as many queued tasks`,
  `${(rates[1] / rates[0]).toFixed(2)}x an empty database's`,
);

await withStack({}, async (stack) => {
  await stack.spawnAll({ files: echoFile(stack) });
  const steps = scaled(2000);
  let onCall = (): void => {};
  let turn = 0;
  stack.model.script = (seen) => {
    onCall();
    return turn++ < steps
      ? echoing(steps)({ ...seen, turn: turn - 1 })
      : call("ask_user", { question: `Question ${turn}?` });
  };
  await stack.client.providers.update("openai", { models: [{ id: "scripted", context_window: 1_000_000 }] });
  const { id } = await stack.client.tasks.run({
    prompt: "Work",
    tools: ["echo", "ask_user"],
    max_steps: 2 * steps + 20,
    loop_detection: false,
  });
  const times = [];
  while (times.length < 9) {
    times.push(
      await timed(() =>
        Promise.all([
          new Promise<void>((resolve) => (onCall = resolve)),
          stack.client.tasks.resume(id, { message: "Yes" }),
        ]),
      ),
    );
    await stack.client.tasks.wait(id);
  }
  report(
    `From an answer to the next model call of a ${steps}-step task`,
    `median ${percentile(times, 50).toFixed(0)} ms, first ${times[0].toFixed(0)} ms`,
  );

  stack.model.script = () => sleep(500 + 1000 * Math.random(), "done");
  await submit(stack, scaled(100_000), TASK, { "taskherd-user": "busy" });
  const { created_at, started_at } = await stack.client.tasks.run(TASK);
  report(
    `A task's wait behind another user's ${scaled(100_000)}, all slots busy`,
    `${Date.parse(started_at) - Date.parse(created_at)} ms`,
  );
});
