// Shared by "plain" and "langgraph": a row per task in Postgres, a job per task in BullMQ.
import { Queue, Worker } from "bullmq";
import pg from "pg";

const connection = { host: "127.0.0.1", port: Number(new URL(process.env.REDIS_URL).port) };

export const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL, max: Number(process.env.POOL_SIZE) });

export function openQueue() {
  return new Queue("tasks", { connection, defaultJobOptions: { attempts: 3, removeOnComplete: true } });
}

/** Runs `execute(id, prompt, isRetry)` for each job and records the outcome on the task's row. */
export async function serveTasks(execute) {
  const finish = (id, status, result) =>
    pool.query("UPDATE tasks SET status = $2, result = $3 WHERE id = $1", [id, status, result]);
  const worker = new Worker(
    "tasks",
    async ({ id, attemptsStarted }) => {
      const { rows } = await pool.query("UPDATE tasks SET status = 'running' WHERE id = $1 RETURNING prompt", [id]);
      await finish(id, "completed", await execute(id, rows[0].prompt, attemptsStarted > 1));
    },
    { connection, concurrency: Number(process.env.CONCURRENCY) },
  );
  worker.on("failed", (job, error) => job?.finishedOn && finish(job.id, "failed", String(error)));
  await worker.waitUntilReady();
  console.log("ready");
}
