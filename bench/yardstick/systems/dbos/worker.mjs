import { DBOS } from "@dbos-inc/dbos-sdk";
import { runAgent } from "../../agent/loop.mjs";
import { callModel } from "../../agent/model-client.mjs";
import { callTool } from "../../agent/workload.mjs";

const steps = {
  model: (messages) => DBOS.runStep(() => callModel(messages), { name: "model" }),
  tool: (call) => DBOS.runStep(() => callTool(call), { name: "tool" }),
};
DBOS.registerWorkflow((prompt) => runAgent(prompt, steps), { name: "agent" });

DBOS.setConfig({
  name: "yardstick",
  applicationVersion: "1",
  executorID: `worker-${process.env.WORKER_INDEX}`,
  systemDatabaseUrl: process.env.DATABASE_URL,
  systemDatabasePoolSize: Number(process.env.POOL_SIZE),
  enableOTLP: false,
  logLevel: "warn",
});
await DBOS.launch();
await DBOS.registerQueue("tasks", {
  workerConcurrency: Number(process.env.CONCURRENCY),
  minPollingIntervalMs: Number(process.env.POLL_MS),
});
console.log("ready");
