import { serveFront } from "../../agent/front.mjs";
import { openQueue, pool } from "./tasks.mjs";

await pool.query(`
  CREATE TABLE tasks (id uuid PRIMARY KEY, prompt text NOT NULL, status text NOT NULL DEFAULT 'queued', result text);
  CREATE TABLE steps (task_id uuid, position int, output jsonb NOT NULL, PRIMARY KEY (task_id, position));
`);
const queue = openQueue();

serveFront({
  async submit(id, prompt) {
    await pool.query("INSERT INTO tasks (id, prompt) VALUES ($1, $2)", [id, prompt]);
    await queue.add("task", {}, { jobId: id });
  },
  read: async (id) => (await pool.query("SELECT status, result FROM tasks WHERE id = $1", [id])).rows[0],
});
