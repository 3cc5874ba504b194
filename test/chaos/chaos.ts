import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type Setup, Stack } from "../harness/stack.ts";
import { type Evidence, peaks, violations } from "./checker.ts";
import { Clients } from "./clients.ts";
import { faultSchedule } from "./faults.ts";
import { type Fleet, startFleet } from "./fleet.ts";
import { replyTo } from "./plans.ts";
import { randomFor } from "./random.ts";

export interface Chaos {
  setup: Setup;
  seed: number;
  tasks: number;
  faults: number;
}

const FAULT_GAP_MS = 2500;
/** How long the healed fleet may get no further before the run is judged as it stands. */
const STUCK_MS = 120_000;

export async function runChaos({ setup, seed, tasks, faults }: Chaos) {
  const stack = await Stack.start({ setup });
  let over = false;
  try {
    const heard = new Set<string>();
    stack.model.records = false;
    stack.model.script = async (request) => {
      for (const word of JSON.stringify(request.messages).match(/word-\d+-/g) ?? []) heard.add(word);
      return sleep(30, replyTo(request));
    };
    const fleet = await startFleet(stack);
    const clients = new Clients(fleet, randomFor(seed, "clients"));
    const schedule = faultSchedule(fleet, randomFor(seed, "faults"));
    await clients.start();
    void (async () => {
      while (!over) await Promise.all([clients.answerPaused(), sleep(300)]);
    })();

    const submitted = [];
    for (let round = 1; round <= faults; round++) {
      const share = Math.round((tasks * round) / faults) - submitted.length;
      for (let n = 0; n < share; n++) submitted.push(sleep((n * FAULT_GAP_MS) / share).then(() => clients.submit()));
      await sleep(FAULT_GAP_MS / 2);
      await Promise.all([schedule.strike(), sleep(FAULT_GAP_MS / 2)]);
    }
    await Promise.all([schedule.healed(), ...submitted]);
    await clients.stopCronjobs();
    await settle(stack);

    const evidence = { ...(await gather(fleet)), promises: clients.promises, heard, malformed: stack.model.malformed };
    return {
      violations: [...violations(evidence), ...troubleIn(fleet)],
      faults: schedule.struck,
      seen: summaryOf(evidence),
    };
  } finally {
    over = true;
    await stack.stop();
  }
}

async function settle(stack: Stack) {
  let [least, since] = [Number.POSITIVE_INFINITY, Date.now()];
  while (least > 0 && Date.now() - since < STUCK_MS) {
    await sleep(500);
    const [{ open }] = await stack.sql(`select ((select count(*) from tasks where finished_at is null)
      + (select count(*) from reminders where status = 'pending') + (select count(*) from deliveries where status = 'pending'))::int as open`);
    if (open < least) [least, since] = [open, Date.now()];
  }
}

async function gather({ stack, effectsLog }: Fleet) {
  const lines = readFileSync(effectsLog, "utf8").split("\n").filter(Boolean);
  return {
    effects: lines.map((line) => JSON.parse(line)),
    tasks: await stack.sql(`
      select id, status, error_code, parent_id, cronjob_id, spec->>'name' as name, spec->'concurrency'->>'key' as key,
        (select coalesce(json_agg(json_build_object('seq', seq, 'type', type, 'name', data->'name', 'text', data->'text', 'unknown', data->'unknown') order by seq), '[]')
          from journal where task_id = id) as journal
      from tasks join task_specs using (id)`),
    cronRuns: await stack.sql("select cronjob_id as cronjob, slot::text, outcome, task_id from cronjob_runs"),
  };
}

/** No fault should make a process die by itself, or log an error. */
function troubleIn({ stack, apis, workers }: Fleet) {
  const dead = [...apis, ...workers].filter(({ child }) => child.process.exitCode !== null);
  const errors = stack.children.flatMap(({ output }) => output.match(/^\{"level":"error".*|^Node\.js v.*/gm) ?? []);
  return [
    ...dead.map(({ child }) => `a process died: ${child.output.slice(-1000)}`),
    ...errors.slice(0, 5).map((line) => `logged: ${line.slice(0, 1000)}`),
  ];
}

/** What the run met, since a checker proves little about what never happened. */
function summaryOf(evidence: Evidence) {
  const { tasks, effects, promises, cronRuns } = evidence;
  const entries = tasks.flatMap(({ journal }) => journal);
  const count = (items, matches) => items.filter(matches).length;
  return {
    acknowledged: promises.tasks.length,
    ...Object.fromEntries(
      ["completed", "cancelled", "failed"].map((each) => [each, count(tasks, ({ status }) => status === each)]),
    ),
    calls: count(effects, ({ event }) => event === "start"),
    takeovers: count(entries, ({ type }) => type === "task.recovered"),
    handedBack: count(entries, ({ type }) => type === "task.released"),
    outcomesUnknown: count(entries, ({ unknown }) => unknown),
    answersAndSteers: promises.words.length,
    mostUnderOneKey: Math.max(0, ...peaks(evidence).map(({ peak }) => peak)),
    cronSlots: cronRuns.length,
    reminders: promises.reminders.length,
    webhooks: promises.webhooks.length,
  };
}
