import type { Ending, Entry, EntryData } from "@taskherd/engine/journal";
import { toJson } from "@taskherd/engine/storable";
import { type Core, isTx } from "../core.ts";
import { type Batch, statementFor } from "./append-sql.ts";
import { columnsOfEnding, entryOfEnding } from "./locked.ts";

/** What the holder of a claim stores. It lands only if the row still has this epoch and this last seq. */
export interface Append {
  id: string;
  epoch: number;
  seq: number;
  entries: readonly Entry[];
  /** Only for a task whose end has no consequences. */
  ending?: Ending;
}

/** The ledger rows that transactions add to, under their user's lock. */
const SHARED_LEDGER = "00000000-0000-0000-0000-000000000000";

/**
 * Stores the entries with their usage, and tells which tasks took them. Outside a transaction, a task with news in
 * its inbox takes nothing; inside one, the caller deals with the inbox.
 */
export async function appendEntries(
  core: Core,
  workerId: string,
  appends: readonly Append[],
): Promise<{ landed: Set<string>; configVersion: number }> {
  const inTx = isTx(core);
  const batch: Batch = {
    changes: [],
    calls: [],
    entries: { n: [], types: [], texts: [] },
    despiteInbox: inTx,
    ledgerId: inTx ? SHARED_LEDGER : workerId,
  };
  for (const append of appends) addTo(batch, append);
  const chosen = statementFor(
    batch,
    appends.some(({ ending }) => ending),
  );
  const [done] = await (inTx ? core : core.database.forSteps).run(chosen, chosen.valuesOf(batch));
  return { landed: new Set(done?.ids), configVersion: done?.version ?? 0 };
}

function addTo(batch: Batch, { id, epoch, seq, entries: given, ending }: Append): void {
  const entries = ending ? [...given, entryOfEnding(ending)] : given;
  const n = batch.changes.length;
  const change = newChange(n, id, epoch, seq, entries.length, batch.entries.n.length);
  batch.changes.push(ending ? Object.assign(change, columnsOfEnding(ending)) : change);
  for (const entry of entries) {
    batch.entries.n.push(n);
    batch.entries.types.push(entry.type);
    batch.entries.texts.push(toJson(entry.data));
    change.progressed ||= isProgress(entry);
    if (entry.type !== "model.replied") continue;
    addUsage(change, entry.data);
    batch.calls.push({ n, model: entry.data.model, ...entry.data.usage });
  }
}

/** `before` counts the batch's entries that come before this task's. */
const newChange = (n: number, id: string, epoch: number, seq: number, count: number, before: number) => ({
  n,
  id,
  epoch,
  seq,
  count,
  before,
  progressed: false,
  steps: 0,
  model: undefined as string | undefined,
  input_tokens: 0,
  cached_tokens: 0,
  output_tokens: 0,
  cost_usd: 0 as number | null,
});

/** A real result, which shows that the task does not kill every worker that it meets. */
export const isProgress = (entry: Entry): boolean =>
  entry.type === "model.replied" || (entry.type === "tool.finished" && !entry.data.unknown);

function addUsage(row: ReturnType<typeof newChange>, { usage, aside, model }: EntryData["model.replied"]): void {
  if (!aside) {
    row.steps++;
    row.model = model;
  }
  row.input_tokens += usage.input_tokens;
  row.cached_tokens += usage.cached_tokens;
  row.output_tokens += usage.output_tokens;
  row.cost_usd = row.cost_usd === null || usage.cost_usd === null ? null : row.cost_usd + usage.cost_usd;
}
