import type { Cronjob, CronjobPatch, CronjobRun } from "@taskherd/contract/schedules";
import type { Command } from "commander";
import { connect } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { globals } from "../globals.ts";
import { print, printJson } from "../terminal/output.ts";
import { type Columns, table } from "../terminal/table.ts";
import { inert, relative } from "../terminal/text.ts";
import { commaList, defined, number, seconds, withExamples } from "./options.ts";
import {
  confirm,
  type ListFlags,
  listCommand,
  plainList,
  showChange,
  showFields,
  showList,
  withForce,
} from "./show.ts";
import { fieldsFrom, type TaskFlags, taskFrom, withTaskFields } from "./task-fields.ts";

interface CronjobFlags extends TaskFlags, Pick<CronjobPatch, "schedule" | "timezone" | "overlap"> {
  verbatim?: boolean;
  skills?: string[];
  catchUp?: number;
  webhook?: string;
}

const COLUMNS: Columns<Cronjob> = {
  ID: (job) => job.id,
  SCHEDULE: (job) => job.schedule,
  NEXT: (job) => (job.enabled ? relative(job.next_run_at) : "paused"),
  LAST: (job) => job.last_run_status,
  NAME: (job) => job.name,
};
const RUN_COLUMNS: Columns<CronjobRun> = {
  SLOT: (run) => run.slot,
  STATUS: (run) => run.outcome,
  TASK: (run) => run.task_id,
};

const SCHEDULE = ["--schedule <cron>", 'five fields in quotes, such as "0 9 * * 1-5"'] as const;
const TIMEZONE = ["--timezone <zone>", "such as Europe/Berlin (default: the timezone setting)"] as const;

const withCronjobFields = (command: Command): Command =>
  withTaskFields(
    command
      .option(...TIMEZONE)
      .option("--overlap <skip|queue|allow>", "what a slot does while the last run is under way")
      .option("--catch-up <span>", "do not run a missed slot that is older than this", seconds)
      .option("--skills <names>", "skills to attach, with commas", commaList)
      .option("--webhook <url>", "told how each run ends")
      .option("--verbatim", "deliver the prompt word for word, and run no task")
      .option("--no-verbatim", "run a task (the default)"),
  );

export function cronjobCommands(program: Command): void {
  const cronjobs = program.command("cronjobs").description("run tasks on a schedule");
  withExamples(
    cronjobs,
    'cronjobs create "Sum up the news" --name News --schedule "0 9 * * 1-5"',
    'cronjobs preview "0 9 * * 1-5" --timezone Europe/Berlin',
  );

  plainList(
    cronjobs,
    "list cronjobs",
    (client) => client.cronjobs.list,
    COLUMNS,
    "No cronjobs yet. See: taskherd cronjobs --help",
  );

  cronjobs
    .command("get <id>")
    .description("show a cronjob")
    .action(async (id: string) => showFields(await connect().cronjobs.get(id)));

  withCronjobFields(
    cronjobs
      .command("create <prompt|flow.yaml>")
      .description("make a cronjob")
      .requiredOption(...SCHEDULE),
  ).action(async (given: string, flags: CronjobFlags & { schedule: string }) => {
    if (!flags.name) throw new UsageError("Give the cronjob a name, with --name.");
    const job = await connect().cronjobs.create({
      ...(await patchFrom(given, flags)),
      name: flags.name,
      schedule: flags.schedule,
    });
    showChange(job, stateOf(job), job.id);
  });

  withCronjobFields(
    cronjobs
      .command("update <id> [prompt|flow.yaml]")
      .description("change a cronjob")
      .option(...SCHEDULE),
  ).action(update);

  for (const [verb, enabled] of [
    ["pause", false],
    ["resume", true],
  ] as const) {
    cronjobs
      .command(`${verb} <id>`)
      .description(`turn a cronjob ${enabled ? "on" : "off"}`)
      .action(async (id: string) => {
        const job = await connect().cronjobs.update(id, { enabled });
        showChange(job, stateOf(job));
      });
  }

  cronjobs
    .command("run <id>")
    .description("run a cronjob now")
    .action(async (id: string) => {
      const run = await connect().cronjobs.run(id);
      const next = run.task_id ? ` Next: taskherd tasks follow ${run.task_id}` : "";
      showChange(run, `The run was ${run.outcome}.${next}`, run.task_id ?? undefined);
    });

  listCommand(cronjobs, "list a cronjob's past runs", "runs <id>").action((id: string, flags: ListFlags) =>
    showList((page) => connect().cronjobs.runs(id, page), flags, RUN_COLUMNS, "It has not run yet."),
  );

  cronjobs
    .command("preview <cron>")
    .description("read a schedule in words, with its next runs")
    .option(...TIMEZONE)
    .option("-n, --count <number>", "how many runs (default: 5)", number)
    .action(preview);

  withForce(cronjobs.command("delete <id>").description("remove a cronjob")).action(
    async (id: string, flags: { force?: true }) => {
      const { cronjobs } = connect();
      await confirm(`Delete the cronjob "${(await cronjobs.get(id)).name}"?`, flags);
      await cronjobs.delete(id);
      showChange({ id, deleted: true }, "The cronjob is deleted.");
    },
  );
}

const stateOf = ({ name, enabled, description, next_run_at }: Cronjob): string =>
  enabled ? `"${name}": ${description}. Next run: ${next_run_at} (${relative(next_run_at)}).` : `"${name}" is paused.`;

async function patchFrom(given: string | undefined, { name, verbatim, ...flags }: CronjobFlags): Promise<CronjobPatch> {
  const { prompt, ...task } = given === undefined ? await fieldsFrom(flags) : await taskFrom(given, flags);
  const { schedule, timezone, overlap } = flags;
  return defined({
    ...{ name, prompt, schedule, timezone, overlap },
    action_type: verbatim === undefined ? undefined : verbatim ? "injection" : "task",
    attached_skills: flags.skills,
    catch_up_seconds: flags.catchUp,
    webhook_url: flags.webhook,
    task: Object.keys(task).length > 0 ? task : undefined,
  } as const);
}

async function update(id: string, given: string | undefined, flags: CronjobFlags): Promise<void> {
  const { cronjobs } = connect();
  const patch = await patchFrom(given, flags);
  if (Object.keys(patch).length === 0) throw new UsageError("Give a prompt or an option to change.");
  if (patch.task || patch.prompt) {
    // The API replaces `task` whole.
    const { workflow, input, ...kept } = (await cronjobs.get(id)).task;
    patch.task = { ...kept, ...(!patch.prompt && { workflow, input }), ...patch.task };
  }
  const job = await cronjobs.update(id, patch);
  showChange(job, stateOf(job));
}

async function preview(schedule: string, flags: { timezone?: string; count?: number }): Promise<void> {
  const found = await connect().cronjobs.preview({ schedule, ...flags });
  if (globals.json) return printJson(found);
  const local = new Intl.DateTimeFormat("en-GB", { dateStyle: "full", timeStyle: "short", timeZone: found.timezone });
  print(inert(found.description));
  print(table(found.runs, { UTC: (run) => run, [`IN ${found.timezone}`]: (run) => local.format(new Date(run)) }));
}
