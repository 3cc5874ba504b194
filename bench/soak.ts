// Memory over ten minutes of tasks that call tools, ask, are answered and are watched.
import { call } from "../test/harness/model.ts";
import { echoFile, echoing, report, rssOf, scaled, withStack } from "./support.ts";

const SAMPLES = 10;
const script = (seen) => (seen.turn === 3 ? call("ask_user", { question: "Go on?" }) : echoing(6)(seen));
// Resident memory also swings with the garbage that has not been collected yet.
const TELL_HEAP = `process.on("SIGUSR2", () => { gc(); console.error("live heap", Math.round(process.memoryUsage().heapUsed / 2 ** 20)); });`;

await withStack({ script }, async (stack) => {
  const nodeArgs = ["--expose-gc", "--require", stack.file("tell-heap.cjs", TELL_HEAP)];
  const processes = await stack.spawnAll({ files: echoFile(stack), nodeArgs });
  const samples: number[][] = [];
  const sampler = setInterval(() => {
    samples.push(processes.map(rssOf));
    for (const child of processes) child.signal("SIGUSR2");
  }, scaled(600_000) / SAMPLES);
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
  for (const [index, { process, stderr }] of processes.entries()) {
    const label = `MiB of ${process.spawnargs[2 + nodeArgs.length]} at each tenth of ${count} tasks`;
    report(`${label}, live heap`, stderr.match(/(?<=^live heap )\d+/gm).join(" "));
    report(`${label}, resident`, samples.map((sample) => sample[index].toFixed(0)).join(" "));
  }
});
