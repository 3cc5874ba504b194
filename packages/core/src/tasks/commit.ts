import type { Entry } from "@taskherd/engine/journal";
import type { Outcome } from "@taskherd/engine/program";
import { type Core, type Tx, transact } from "../core.ts";
import { Batcher } from "../db/batcher.ts";
import { DatabaseUnavailable } from "../db/errors.ts";
import { pause } from "../db/lasting-session.ts";
import { announce } from "./announce.ts";
import { appendEntries } from "./append.ts";
import type { Claimed } from "./claim.ts";
import { type LockedTask, lockTasks, lockUsers } from "./locked.ts";
import { readJournal } from "./read.ts";
import { saveTasks } from "./save.ts";

/** The task was cancelled or taken over, so its former holder stores nothing more. */
export class ClaimLost extends Error {}

export interface Write {
  task: Claimed;
  /** The last seq that the holder knows of. */
  seq: number;
  entries: Entry[];
  outcome?: Outcome;
  /** Runs in the transaction that stores the entries, once. */
  alongside?(tx: Tx): Promise<void>;
}

/** Writes rows of ours, and gives the entry that tells of it. It may run again if its transaction is undone. */
export type RowsWork = (tx: Tx) => Promise<Entry>;

/** Entries that came after the holder's own, from the inbox. If there are any, the outcome did not take effect. */
type News = Entry[];

const RETRY_MS = 200;
const NO_NEWS: News = [];

/** Stores what the holders of claims write: most of it in one shared statement, the rest in one shared transaction. */
export class Committer {
  /** The newest version of the settings that a commit has seen. */
  configVersion = 0;
  readonly #core: Core;
  readonly #ledgerId: string;
  readonly #quick = new Batcher((writes: Write[]) => this.#append(writes), { bytesOf });
  readonly #careful = new Batcher((writes: Write[]) => transact(this.#core, (tx) => this.#settle(tx, writes)), {
    bytesOf,
  });

  constructor(core: Core, ledgerId: string) {
    this.#core = core;
    this.#ledgerId = ledgerId;
  }

  /** Outlasts any outage, unless `signal` aborts. Throws `ClaimLost`. */
  async commit(write: Write, signal: AbortSignal): Promise<News> {
    try {
      if (isPlain(write) && (await this.#quick.add(write))) return NO_NEWS;
    } catch (error) {
      if (!(error instanceof DatabaseUnavailable)) throw error;
    }
    for (;;) {
      const news = await throughOutages(() => this.#careful.add(write), signal);
      if (news === "lost") throw new ClaimLost();
      if (news !== "busy") return news;
    }
  }

  /**
   * Runs the works and stores their entries in one transaction, so that the rows they write are written exactly once.
   * Throws `ClaimLost`, or what a work throws.
   */
  commitWith(task: Claimed, seq: number, works: RowsWork[], signal: AbortSignal): Promise<Entry[]> {
    const attempt = async (tx: Tx): Promise<Entry[]> => {
      const [locked] = await lockTasks(tx, [task]);
      if (locked?.row.epoch !== task.epoch) throw new ClaimLost();
      if (locked.row.seq > seq) return readJournal(tx, task.id, seq);
      const entries: Entry[] = [];
      for (const work of works) entries.push(await work(tx));
      const { landed } = await appendEntries(tx, this.#ledgerId, [{ id: task.id, epoch: task.epoch, seq, entries }]);
      if (landed.size === 0) throw new ClaimLost();
      tx.afterCommit(() => tx.hints.send(task.id, APPENDED));
      return entries;
    };
    return throughOutages(() => transact(this.#core, attempt), signal);
  }

  async #append(writes: Write[]): Promise<boolean[]> {
    const appends = writes.map(({ task: { id, epoch }, seq, entries, outcome }) => {
      return {
        id,
        epoch,
        seq,
        entries,
        ending: outcome as Extract<Outcome, { status: "completed" | "failed" }> | undefined,
      };
    });
    const { landed, configVersion } = await appendEntries(this.#core, this.#ledgerId, appends);
    this.configVersion = configVersion;
    return writes.map(({ task, outcome }) => {
      if (!landed.has(task.id)) return false;
      if (outcome) announce(this.#core, [{ ...task, status: outcome.status as "completed" | "failed" }]);
      else this.#core.hints.send(task.id, APPENDED);
      return true;
    });
  }

  /** Also finds out what became of an earlier try whose answer was lost. */
  async #settle(tx: Tx, writes: Write[]): Promise<(News | "lost" | "busy")[]> {
    await lockUsers(
      tx,
      writes.map(({ task }) => task.user_id),
    );
    const appends = writes.map(({ task: { id, epoch }, seq, entries }) => ({ id, epoch, seq, entries }));
    const { landed, configVersion } = await appendEntries(tx, this.#ledgerId, appends);
    this.configVersion = configVersion;
    for (const { task, alongside } of writes) if (landed.has(task.id)) await alongside?.(tx);

    const locked = new Map(
      (
        await lockTasks(
          tx,
          writes.map(({ task }) => task),
        )
      ).map((task) => [task.row.id, task]),
    );
    const changed: LockedTask[] = [];
    const results: (News | "lost" | "busy")[] = [];
    for (const { task: claimed, seq, entries, outcome } of writes) {
      const task = locked.get(claimed.id);
      const reached = seq + entries.length;
      if (task?.row.epoch !== claimed.epoch) results.push("lost");
      else if (task.row.seq < reached) results.push("busy");
      else if (task.row.seq > reached) results.push(await readJournal(tx, claimed.id, reached));
      else {
        const news = task.takeInbox();
        if (outcome && news.length === 0) letGo(task, outcome, claimed);
        if (outcome || news.length > 0) changed.push(task);
        tx.afterCommit(() => tx.hints.send(claimed.id, APPENDED));
        results.push(news);
      }
    }
    await saveTasks(tx, changed);
    return results;
  }
}

const APPENDED = { type: "task.appended" };

function letGo(task: LockedTask, outcome: Outcome, { spec }: Claimed): void {
  if (outcome.status === "suspended") task.suspend(outcome.waits, spec.pause_timeout_seconds);
  else if (outcome.status === "released") release(task, outcome.reason);
  else task.end(outcome);
}

/** Hands back a task of which nothing is in flight. */
export function release(task: LockedTask, reason: string): void {
  task.append([{ type: "task.released", data: { reason } }]);
  task.requeue();
}

function isPlain({ task, outcome, alongside }: Write): boolean {
  if (alongside || outcome?.status === "suspended" || outcome?.status === "released") return false;
  return !outcome || !(task.notifies || task.parent_id || task.has_permits);
}

function bytesOf({ entries }: Write): number {
  return entries.reduce((sum, { data }) => sum + ((data as { text?: string }).text?.length ?? 0), 0);
}

export async function throughOutages<T>(attempt: () => Promise<T>, signal: AbortSignal): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof DatabaseUnavailable)) throw error;
      if (signal.aborted) throw new ClaimLost();
      await pause(RETRY_MS);
    }
  }
}
