// How punctual reminders and cronjobs are among many stored ones, with every task slot full.
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Receiver } from "../test/harness/receiver.ts";
import { openStack, percentile, scaled } from "./support.ts";

const [CRONJOBS, REMINDERS, BURST, SAMPLES] = [100_000, 1_000_000, 10_000, 300].map(scaled);
const USERS = 1000;
const SLOTS = 100;
const SAMPLE_GAP_MS = 150;

/** Model requests with no answer, whose tasks keep their slots. */
const held: ServerResponse[] = [];
const receiver = await Receiver.start();
const stack = await openStack({
  script: ({ response }) => void held.push(response),
  env: { TASKHERD_ALLOW_HOSTS: receiver.host, TASKHERD_CONCURRENCY: String(SLOTS) },
});

async function countUntil(query: string, wanted: number) {
  const deadline = Date.now() + 120_000;
  while (Number((await stack.sql(query))[0].count) < wanted) {
    if (Date.now() > deadline) throw new Error(`Fewer than ${wanted}: ${query}`);
    await sleep(500);
  }
}

/** Written straight into the tables, spread over the users and the months ahead. */
async function store() {
  await stack.client.cronjobs.create({
    name: "Stored",
    schedule: "0 0 1 1 *",
    prompt: "Report",
    timezone: "Europe/Berlin",
  });
  await stack.sql(
    `insert into users (id, name, role) select md5(n::text)::uuid, 'user ' || n, 'member' from generate_series(0, ${USERS - 1}) n`,
  );
  const [user, later] = [`md5((n % ${USERS})::text)::uuid`, "now() + interval '1 day' + n * interval '10 s'"];
  const same =
    "name, schedule, timezone, zone, action_type, prompt, task, attached_skills, overlap, signer_id, enabled";
  await stack.sql(`insert into cronjobs (id, user_id, next_run_at, ${same})
    select gen_random_uuid(), ${user}, ${later}, ${same} from cronjobs, generate_series(2, ${CRONJOBS}) n`);
  await stack.sql(`insert into reminders (id, user_id, signer_id, message, at)
    select gen_random_uuid(), ${user}, ${user}, 'Stored', ${later} from generate_series(1, ${REMINDERS}) n`);
  await stack.sql("vacuum analyze");
  await stack.sql("checkpoint");
}

/** Half are due before a worker next looks, and so need their alarm. */
async function reminderLateness() {
  for (let sample = 0; sample < SAMPLES; sample++) {
    const in_seconds = sample % 2 ? 0.3 + SAMPLE_GAP_MS / 2000 : 6;
    await stack.client.reminders.create({ message: "Now", in_seconds, webhook_url: receiver.url });
    await sleep(SAMPLE_GAP_MS);
  }
  await receiver.request(SAMPLES - 1);
  return receiver.requests.map(({ at, body }) => at - Date.parse(body.data.at));
}

/** From the slot until the last task is visible to another connection. */
async function burstSeconds(offset: number) {
  const slot = Math.ceil(Date.now() / 1000 + 8) * 1000;
  await stack.sql(
    `update cronjobs set next_run_at = $1, schedule = (abs(hashtext(id::text)) % 60) || ' 3 * * *'
     where id in (select id from cronjobs order by id limit ${BURST} offset ${offset})`,
    [new Date(slot)],
  );
  await sleep(slot - Date.now());
  const due = "select from cronjobs where next_run_at <= $1 limit 1";
  while ((await stack.sql(due, [new Date(slot)])).length > 0) await sleep(100);
  const seconds = (Date.now() - slot) / 1000;
  const [{ tasks, jobs }] = await stack.sql(
    "select count(cronjob_id) as tasks, count(distinct cronjob_id) as jobs from tasks where created_at >= $1",
    [new Date(slot)],
  );
  if (Number(tasks) !== BURST || Number(jobs) !== BURST) throw new Error(`${jobs} cronjobs made ${tasks} tasks`);
  return seconds;
}

try {
  await stack.spawnAll();
  await store();
  const tasks = Array.from({ length: 2 * SLOTS }, () => ({ prompt: "Hold a slot" }));
  await stack.request("POST", "/v1/tasks/batch", { tasks });
  await countUntil("select count(*) from tasks where status = 'running'", SLOTS);
  const late = await reminderLateness();
  const full = await burstSeconds(0);
  // Now the worker also runs tasks as fast as it can, those of the first burst included.
  stack.model.script = "done";
  for (const response of held) stack.model.send(response, "done");
  const working = await burstSeconds(BURST);
  console.log(`stored: ${CRONJOBS} cronjobs, ${REMINDERS} reminders`);
  for (const rank of [50, 99, 100])
    console.log(`reminder to webhook, p${rank} of ${SAMPLES}: ${percentile(late, rank)} ms`);
  console.log(`${BURST} cronjobs due at once, until the last task, slots held: ${full.toFixed(2)} s`);
  console.log(`${BURST} cronjobs due at once, until the last task, tasks running: ${working.toFixed(2)} s`);
} finally {
  receiver.stop();
  await stack.stop();
}
