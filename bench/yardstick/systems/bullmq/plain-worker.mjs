// One committed INSERT per model call and per tool call; a retried job replays the steps it finds.
import { runAgent } from "../../agent/loop.mjs";
import { callModel } from "../../agent/model-client.mjs";
import { callTool } from "../../agent/workload.mjs";
import { pool, serveTasks } from "./tasks.mjs";

await serveTasks(async (id, prompt) => {
  const { rows: saved } = await pool.query("SELECT output FROM steps WHERE task_id = $1 ORDER BY position", [id]);
  let next = 0;
  const durable = (action) => async (input) => {
    const position = next++;
    if (position < saved.length) return saved[position].output;
    const output = await action(input);
    await pool.query("INSERT INTO steps (task_id, position, output) VALUES ($1, $2, $3)", [id, position, output]);
    return output;
  };
  return runAgent(prompt, { model: durable(callModel), tool: durable(callTool) });
});
