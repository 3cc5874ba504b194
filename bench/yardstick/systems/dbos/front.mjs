import { DBOSClient } from "@dbos-inc/dbos-sdk";
import { serveFront } from "../../agent/front.mjs";

const STATUS = { ENQUEUED: "queued", PENDING: "running", SUCCESS: "completed" };

const client = await DBOSClient.create({
  applicationName: "yardstick",
  systemDatabaseUrl: process.env.DATABASE_URL,
  systemDatabasePoolSize: Number(process.env.POOL_SIZE),
});

serveFront({
  submit: (id, prompt) =>
    client.enqueue({ queueName: "tasks", workflowName: "agent", workflowID: id, appVersion: "1" }, prompt),
  async read(id) {
    const workflow = await client.getWorkflow(id);
    return workflow && { status: STATUS[workflow.status] ?? "failed", result: workflow.output };
  },
});
