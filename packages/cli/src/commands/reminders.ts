import type { Reminder, ReminderPatch } from "@taskherd/contract/schedules";
import type { Command } from "commander";
import { connect } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { textOrStdin } from "../read.ts";
import type { Columns } from "../terminal/table.ts";
import { relative } from "../terminal/text.ts";
import { seconds, withExamples } from "./options.ts";
import { type ListFlags, listCommand, showChange, showFields, showList } from "./show.ts";

interface ReminderFlags extends Pick<ReminderPatch, "name" | "at" | "schedule" | "timezone"> {
  in?: number;
  webhook?: string;
}

const COLUMNS: Columns<Reminder> = {
  ID: (reminder) => reminder.id,
  STATUS: (reminder) => reminder.status,
  DUE: (reminder) => relative(reminder.at),
  MESSAGE: (reminder) => reminder.message,
};

const withReminderFields = (command: Command): Command =>
  command
    .addOption(
      command.createOption("--in <span>", "from now, such as 20m").argParser(seconds).conflicts(["at", "schedule"]),
    )
    .addOption(command.createOption("--at <time>", "such as 2030-01-31T09:00").conflicts("schedule"))
    .option("--schedule <cron>", "at this schedule's next match")
    .option("--timezone <zone>", "for --at and --schedule (default: the timezone setting)")
    .option("--name <name>", "a name")
    .option("--webhook <url>", "told when it is due");

const fieldsOf = ({ in: in_seconds, webhook: webhook_url, ...rest }: ReminderFlags): ReminderPatch => ({
  ...rest,
  in_seconds,
  webhook_url,
});

const dueOf = ({ at }: Reminder): string => `The reminder is due at ${at} (${relative(at)}).`;

export function reminderCommands(program: Command): void {
  const reminders = program.command("reminders").description("deliver a message once, at a set time");
  withExamples(reminders, 'reminders create "Check the oven" --in 20m', "reminders list --status pending");

  listCommand(reminders, "list reminders")
    .option("-s, --status <status>", "pending, delivered or cancelled")
    .action(({ status, ...flags }: ListFlags & { status?: Reminder["status"] }) => {
      const ifEmpty = status ? "No reminder matches." : "No reminders yet. See: taskherd reminders --help";
      return showList((page) => connect().reminders.list({ ...page, status }), flags, COLUMNS, ifEmpty);
    });

  reminders
    .command("get <id>")
    .description("show a reminder")
    .action(async (id: string) => showFields(await connect().reminders.get(id)));

  withReminderFields(reminders.command("create <message>").description("set a reminder")).action(
    async (message: string, flags: ReminderFlags) => {
      if ((flags.in ?? flags.at ?? flags.schedule) === undefined)
        throw new UsageError("Say when, with --in, --at or --schedule.");
      const reminder = await connect().reminders.create({ ...fieldsOf(flags), message: await textOrStdin(message) });
      showChange(reminder, dueOf(reminder), reminder.id);
    },
  );

  withReminderFields(reminders.command("update <id> [message]").description("change a pending reminder")).action(
    async (id: string, message: string | undefined, flags: ReminderFlags) => {
      const reminder = await connect().reminders.update(id, {
        ...fieldsOf(flags),
        message: message && (await textOrStdin(message)),
      });
      showChange(reminder, dueOf(reminder));
    },
  );

  reminders
    .command("cancel <id>")
    .alias("delete")
    .description("cancel a pending reminder")
    .action(async (id: string) => {
      await connect().reminders.delete(id);
      showChange({ id, status: "cancelled" }, "The reminder is cancelled.");
    });
}
