// Memory over ten minutes of tasks that call tools, ask, are answered and are watched.
import { call } from "../test/harness/model.ts";
import { echoFile, echoing, report, rssOf, scaled, withStack } from "./support.ts";

const SAMPLES = 10;
const script = (seen) => (seen.turn === 3 ? call("ask_user", { question: "Go on?" }) : echoing(6)(seen));

await withStack({ script }, async (stack) => {
  const processes = await stack.spawnAll({ files: echoFile(stack) });
  const samples: number[][] = [];
  const sampler = setInterval(() => samples.push(processes.map(rssOf)), scaled(600_000) / SAMPLES);
  let count = 0;
  async function client(): Promise<void> {
    for (; samples.length < SAMPLES; count++) {
      const { id } = await stack.client.tasks.create({ prompt: "Work" });
      for await (const { type } of stack.client.tasks.events(id)) {
        if (type === "task.paused") await stack.client.tasks.resume(id, { message: "Yes" });
        if (type === "task.failed") throw new Error(`${id} failed`);
      }
    }
  }
  await Promise.all(Array.from({ length: 20 }, client)).finally(() => clearInterval(sampler));
  for (const [index, { process }] of processes.entries())
    report(
      `MiB of ${process.spawnargs[2]} at each tenth of ${count} tasks`,
      samples.map((sample) => sample[index].toFixed(0)).join(" "),
    );
});
