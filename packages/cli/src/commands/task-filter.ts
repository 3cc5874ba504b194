import type { TaskFilter } from "@taskherd/contract/tasks";
import { type Command, InvalidArgumentError } from "commander";
import { commaList, defined, pairs, seconds } from "./options.ts";

export interface FilterFlags extends Pick<TaskFilter, "status" | "kind" | "queue" | "trigger" | "model" | "metadata"> {
  parent?: string;
  cronjob?: string;
  errorCode?: TaskFilter["error_code"];
  search?: string;
  since?: number;
  olderThan?: number;
  notRetried?: true;
  everyone?: true;
}

const lowerList = (value: string, earlier?: string[]): string[] => commaList(value.toLowerCase(), earlier);

/** A script's empty variable must not turn "delete the matches" into "delete everything". */
function words(value: string): string {
  if (!value.trim()) throw new InvalidArgumentError("Expected at least one word.");
  return value;
}

export const withFilter = (command: Command): Command =>
  command
    .option("-s, --status <statuses>", "queued, running, paused, waiting, completed, failed, cancelled", lowerList)
    .option("-q, --search <words>", "words of the name or the prompt", words)
    .option("--kind <kinds>", "agent, workflow, chat, extraction (default: the first two)", lowerList)
    .option("--queue <name>", "in this queue")
    .option("--trigger <trigger>", "user, agent or cronjob")
    .option("--model <provider:model>", "run by this model")
    .option("--parent <id>", "subtasks of this task")
    .option("--cronjob <id>", "runs of this cronjob")
    .option("--error-code <code>", "failed with this code")
    .option("--metadata <key=value>", "with this label (repeatable)", pairs)
    .option("--since <span>", "created within this span, such as 2h", seconds)
    .option("--older-than <span>", "created before this span, such as 30d", seconds)
    .option("--not-retried", "with no retry or other fork yet")
    .option("--everyone", "with an admin's key: every user's tasks");

const ago = (span: number | undefined): string | undefined =>
  span === undefined ? undefined : new Date(Math.max(0, Date.now() - span * 1000)).toISOString();

export function filterFrom(flags: FilterFlags): TaskFilter {
  const { status, kind, queue, trigger, model, metadata } = flags;
  return defined({
    ...{ status, kind, queue, trigger, model, metadata },
    parent_id: flags.parent,
    cronjob_id: flags.cronjob,
    error_code: flags.errorCode,
    q: flags.search,
    created_after: ago(flags.since),
    created_before: ago(flags.olderThan),
    retried: flags.notRetried && false,
  });
}

export const ownerFrom = ({ everyone }: FilterFlags): { user_id?: string } => (everyone ? { user_id: "all" } : {});
