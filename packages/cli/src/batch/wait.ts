import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@taskherd/contract/client";
import type { TaskStats } from "@taskherd/contract/task-admin";
import type { Task } from "@taskherd/contract/tasks";
import { EXIT } from "../exit.ts";
import { PATIENT } from "../follow/follow.ts";
import { globals } from "../globals.ts";
import { drained, note, print, printJson } from "../terminal/output.ts";
import { progressBar } from "../terminal/progress.ts";
import { type Columns, table } from "../terminal/table.ts";
import { dollars } from "../terminal/text.ts";

/** As many ids as fit in a URL that proxies accept. */
const GROUP = 100;
const POLL_MS = 500;
const SLOWEST_POLL_MS = 30_000;

const COLUMNS: Columns<Task> = {
  ID: (task) => task.id,
  STATUS: (task) => task.status,
  RESULT: (task) => task.error?.message ?? task.pending?.question ?? task.result,
};

interface Group {
  ids: string[];
  stats?: TaskStats;
}

const openIn = ({ ids, stats }: Group): number =>
  stats ? stats.counts.queued + stats.counts.running + stats.counts.waiting : ids.length;

/** Waits until each task has ended or paused, prints them in order, and gives the exit code. */
export async function waitForAll({ tasks }: Client, given: string[], signal: AbortSignal): Promise<number> {
  const all = [...new Set(given)];
  const groups: Group[] = [];
  for (let at = 0; at < all.length; at += GROUP) groups.push({ ids: all.slice(at, at + GROUP) });
  const sum = (of: (stats: TaskStats) => number): number =>
    groups.reduce((total, { stats }) => total + (stats ? of(stats) : 0), 0);
  const tally = (): string =>
    (["completed", "failed", "cancelled", "paused"] as const)
      .map((status) => `${sum(({ counts }) => counts[status])} ${status}`)
      .filter((part) => !part.startsWith("0 "))
      .concat(dollars(sum(({ cost_usd }) => cost_usd)))
      .join(", ");
  const progress = progressBar("Running", all.length);
  const options = { ...PATIENT, signal };

  let printed = 0;
  for (;;) {
    const began = performance.now();
    for (const group of groups.filter(openIn)) group.stats = await tasks.stats({ ids: group.ids }, options);
    for (let group = groups[printed]; group && !openIn(group); group = groups[++printed]) {
      const { data } = await tasks.list({ ids: group.ids, limit: GROUP }, options);
      const inOrder = group.ids.flatMap((id) => data.find((task) => task.id === id) ?? []);
      if (globals.json) for (const task of inOrder) printJson(task);
      else print(table(inOrder, COLUMNS, printed === 0));
      await drained();
    }
    if (printed === groups.length) break;
    progress(all.length - groups.reduce((open, group) => open + openIn(group), 0), tally());
    // A long file is asked about less often, so that watching it does not slow it down.
    await sleep(Math.min(POLL_MS + 4 * (performance.now() - began), SLOWEST_POLL_MS), undefined, { signal });
  }
  note(tally());
  const [completed, paused] = [sum(({ counts }) => counts.completed), sum(({ counts }) => counts.paused)];
  if (completed + paused < all.length) return EXIT.failed;
  return paused > 0 ? EXIT.needsAnswer : EXIT.ok;
}
