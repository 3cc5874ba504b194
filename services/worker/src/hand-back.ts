import { COMMON_ENTRIES, type Entry, keyOf } from "@taskherd/engine/journal";
import { wireName } from "@taskherd/engine/model";
import type { Program } from "@taskherd/engine/program";
import type { Progress } from "@taskherd/engine/progress";
import type { Claim } from "./claim.ts";

const KEY = "hand-back";
const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 60_000;
/** A hand-back adds this many entries to the journal. */
const ENTRIES_PER_ROUND = 3;

/** Leaves a task to a worker that has what this one lacks, as during a rolling deploy. It counts as no loss. */
export async function handBack(claim: Claim, journal: readonly Entry[], lacking: string[]): Promise<void> {
  const lastStep = journal.findLastIndex((entry) => (keyOf(entry) ?? KEY) !== KEY);
  const rounds = (journal.length - lastStep) / ENTRIES_PER_ROUND;
  const for_ms = Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 1.3 ** rounds) * (0.5 + Math.random());
  const on = { kind: "time", for_ms, detail: `a worker that has ${lacking.join(", ")}` } as const;
  let news: Entry[] = [];
  do news = await claim.commit(news, { status: "suspended", waits: [{ key: KEY, do: "wait", on }] });
  while (news.length > 0);
}

export function unknownEntries(journal: readonly Entry[], { records }: Program<unknown>): string[] {
  const unknown = journal.filter(({ type }) => !COMMON_ENTRIES.has(type) && !records.includes(type));
  return [...new Set(unknown.map(({ type }) => `a release that knows "${type}" entries`))];
}

/** Calls that a model made on another worker, of actions that only other workers have. */
export async function unknownCalls({ core, registry, task }: Claim, progress: Progress<unknown>): Promise<string[]> {
  const due = progress.next();
  const names = Array.isArray(due)
    ? due.flatMap((effect) => (effect.do === "action" && !registry.action(effect.name) ? [effect.name] : []))
    : [];
  if (names.length === 0 || task.spec.tools || task.kind === "workflow") return [];
  const { tools } = await core.catalogue.read(core);
  const elsewhere = names
    .flatMap((name) => tools.get(wireName(name)) ?? [])
    .filter(({ context }) => context === undefined);
  return elsewhere.map(({ name }) => `tool "${name}"`);
}
