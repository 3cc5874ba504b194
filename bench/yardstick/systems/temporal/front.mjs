import { Client, Connection } from "@temporalio/client";
import { serveFront } from "../../agent/front.mjs";

const client = new Client({ connection: await Connection.connect({ address: process.env.TEMPORAL_ADDRESS }) });

serveFront({
  submit: (id, prompt) => client.workflow.start("agent", { taskQueue: "tasks", workflowId: id, args: [prompt] }),
  // Temporal's way to read a result is a long poll, so this answers only when the task has ended.
  read: (id) =>
    client.workflow
      .getHandle(id)
      .result()
      .then(
        (result) => ({ status: "completed", result }),
        (error) => ({ status: "failed", result: String(error) }),
      ),
});
