// Has an agent sum up the workspace's notes every night, and runs it once now.
//   TASKHERD_API_KEY=… node examples/nightly-digest/schedule.mjs [time zone] [webhook URL]
import { createClient } from "taskherd";

const [timezone = "UTC", webhook_url] = process.argv.slice(2);
const client = createClient();

const digest = {
  name: "Nightly digest",
  schedule: "30 2 * * *",
  timezone,
  webhook_url,
  // After an outage, a digest that is more than six hours late is not worth its cost.
  catch_up_seconds: 6 * 3600,
  prompt: `Read the files in notes/ and compare them with digest.md, if there is one.
If nothing is new, finish silently. Otherwise rewrite digest.md, and answer with the news in five lines at most.`,
  task: { tools: ["list_files", "read_file", "write_file", "finish"], max_steps: 30 },
};

// Running this again changes the cronjob instead of adding a second one.
let existing;
for await (const job of client.cronjobs.list()) if (job.name === digest.name) existing = job;
const job = existing ? await client.cronjobs.update(existing.id, digest) : await client.cronjobs.create(digest);
console.log(`${job.description} (${job.timezone}). Next run: ${job.next_run_at}`);

const { task_id } = await client.cronjobs.run(job.id);
const task = await client.tasks.wait(task_id);
console.log(task.result ?? task.error?.message);
process.exitCode = task.status === "completed" ? 0 : 1;
