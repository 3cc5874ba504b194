import { fileURLToPath } from "node:url";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { callModel } from "../../agent/model-client.mjs";
import { callTool } from "../../agent/workload.mjs";

Runtime.install({ logger: new DefaultLogger("WARN") });

const concurrency = Number(process.env.CONCURRENCY);
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS }),
  taskQueue: "tasks",
  workflowsPath: fileURLToPath(new URL("workflow.mjs", import.meta.url)),
  activities: { model: callModel, tool: callTool },
  maxConcurrentActivityTaskExecutions: concurrency,
  maxCachedWorkflows: Math.max(1000, 2 * concurrency),
  workflowTaskPollerBehavior: { type: "autoscaling" },
  activityTaskPollerBehavior: { type: "autoscaling" },
});
console.log("ready");
await worker.run();
