// No queue and no durability: the front runs the loop itself and keeps results in memory.
import { serveFront } from "../../agent/front.mjs";
import { runAgent } from "../../agent/loop.mjs";
import { callModel } from "../../agent/model-client.mjs";
import { callTool } from "../../agent/workload.mjs";

const tasks = new Map();

serveFront({
  submit(id, prompt) {
    tasks.set(id, { status: "running" });
    runAgent(prompt, { model: callModel, tool: callTool }).then(
      (result) => tasks.set(id, { status: "completed", result }),
      (error) => tasks.set(id, { status: "failed", result: String(error) }),
    );
  },
  read: (id) => tasks.get(id),
});
